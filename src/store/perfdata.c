#include "store/perfdata.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

enum {
	HEADER_BYTES_LIMIT = 512 << 20,
	READ_AHEAD_LIMIT = 16 << 20,
};

static const char *const type_names[PERFDATA_TYPE_END] = {
	/* clang-format off */
	[PERF_RECORD_MMAP] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE",
	"MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL",
	"BPF_EVENT", "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",
	[PERFDATA_ATTR] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
	"AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT",
	"STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT", "COMPRESSED2",
	"BPF_METADATA",
	/* clang-format on */
};

const char *perfdata_type_name(u32 type)
{
	return type < PERFDATA_TYPE_END ? type_names[type] : NULL;
}

static bool is_magic(const char *magic, bool swap)
{
	struct cursor cursor = { (const u8 *)magic, PERFDATA_MAGIC_SIZE, .swap = swap };

	return cursor_u64(&cursor) == PERFDATA_MAGIC;
}

static bool is_first_format(const char *magic)
{
	return memcmp(magic, "PERFFILE", PERFDATA_MAGIC_SIZE) == 0;
}

bool perfdata_has_magic(const char magic[static PERFDATA_MAGIC_SIZE])
{
	return is_magic(magic, false) || is_magic(magic, true) || is_first_format(magic);
}

void perfdata_close(struct perfdata *file)
{
	if (!file)
		return;
	vec_for_each(source, &file->sources) {
		perfdata_source_rest(source);
		close_fd(&source->fd);
	}
	vec_for_each(record, &file->read_ahead)
		free((void *)record->bytes);
	vec_free(&file->read_ahead);
	vec_free(&file->sources);
	perfdata_header_free(&file->header);
	free(file->name);
	free(file->kallsyms);
	free(file);
}

/* Reads the parts of a file's header, which lie all over it. */
struct sections {
	int fd;
	bool swap;
	u64 file_size;
	u64 allowance; /* sections may overlap, so the file's size does not bound their sum */
};

/* The cursor has failed if the file does not hold the section. */
static struct cursor read_section(struct sections *file, struct perfdata_section section, struct strbuf *room)
{
	struct cursor failed = { (const u8 *)"", .failed = true };

	if (section.offset > file->file_size || section.size > file->file_size - section.offset ||
	    section.size > file->allowance)
		return failed;
	file->allowance -= section.size;
	strbuf_truncate(room, 0);
	char *bytes = strbuf_extend(room, section.size);

	if (pread(file->fd, bytes, section.size, (off_t)section.offset) != (ssize_t)section.size)
		return failed;
	return (struct cursor){ (const u8 *)bytes, section.size, .swap = file->swap };
}

static struct perfdata_section take_section(struct cursor *cursor)
{
	u64 offset = cursor_u64(cursor);

	return (struct perfdata_section){ offset, cursor_u64(cursor) };
}

static struct error *bad_header(void)
{
	return error_new(EBADMSG, "its perf.data header is cut short or damaged");
}

static struct error *read_events(struct perfdata *file, struct sections *sections,
				 const struct perfdata_file_header *layout)
{
	AUTO_STRBUF struct strbuf attr_room = { 0 }, id_room = { 0 };
	struct cursor attrs = read_section(sections, layout->attrs, &attr_room);

	if (layout->attr_size < sizeof(struct perfdata_section) || cursor_left(&attrs) < layout->attr_size)
		return bad_header();
	while (cursor_left(&attrs) >= layout->attr_size) {
		size_t size = layout->attr_size - sizeof(struct perfdata_section);
		struct cursor attr = cursor_over(cursor_take(&attrs, size), size);
		struct cursor ids = read_section(sections, take_section(&attrs), &id_room);

		if (ids.failed)
			return bad_header();
		TRY(perfdata_header_add_event(&file->header, attr, ids));
	}
	return NULL;
}

static bool has_feature(const struct perfdata_file_header *layout, int feature)
{
	return layout->features[feature / 64] >> feature % 64 & 1;
}

/*
 * The bits are an array of the writer's longs, and nothing tells their size; but there is always a host name.
 */
static void take_feature_bits(struct cursor *cursor, struct perfdata_file_header *layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(layout->features); i++)
		layout->features[i] = cursor_u64(cursor);
	if (!cursor->swap || has_feature(layout, FEATURE_HOSTNAME) ||
	    !has_feature(layout, 32 + FEATURE_HOSTNAME))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(layout->features); i++)
		layout->features[i] = layout->features[i] << 32 | layout->features[i] >> 32;
}

static struct error *read_features(struct perfdata *file, struct sections *sections,
				   const struct perfdata_file_header *layout)
{
	struct perfdata_section entry = { layout->data.offset + layout->data.size, sizeof(entry) };
	AUTO_STRBUF struct strbuf room = { 0 };

	for (int feature = 0; feature < PERFDATA_FEATURE_BITS; feature++) {
		if (!has_feature(layout, feature))
			continue;
		struct cursor where = read_section(sections, entry, &room);
		struct cursor contents = read_section(sections, take_section(&where), &room);

		entry.offset += sizeof(entry);
		if (where.failed || contents.failed)
			file->lacks_features = true;
		else
			TRY(perfdata_header_add_feature(&file->header, feature, contents.bytes,
							contents.size));
	}
	return NULL;
}

static struct error *read_file_header(struct perfdata *file, struct perfdata_source *source, u64 file_size)
{
	struct sections sections = { source->fd, source->swap, file_size, HEADER_BYTES_LIMIT };
	struct perfdata_file_header layout;
	AUTO_STRBUF struct strbuf room = { 0 };
	struct cursor cursor = read_section(&sections, (struct perfdata_section){ 0, sizeof(layout) }, &room);

	cursor_seek(&cursor, offsetof(struct perfdata_file_header, attr_size));
	layout.attr_size = cursor_u64(&cursor);
	layout.attrs = take_section(&cursor);
	layout.data = take_section(&cursor);
	layout.event_types = take_section(&cursor);
	take_feature_bits(&cursor, &layout);
	if (cursor.failed || layout.data.offset > file_size || layout.data.size > INT64_MAX / 2)
		return bad_header();
	TRY(read_events(file, &sections, &layout));
	source->offset = layout.data.offset;
	file->is_unfinished = !layout.data.size;
	if (file->is_unfinished)
		return NULL;
	source->end = layout.data.offset + layout.data.size;
	return read_features(file, &sections, &layout);
}

/* The second word of either form: the size of its header. It reads no further, since this may be a pipe. */
static u64 read_header_size(const struct perfdata_source *source)
{
	u8 bytes[sizeof(u64)];
	struct cursor cursor = { bytes, 0, .swap = source->swap };

	for (ssize_t size; cursor.size < sizeof(bytes); cursor.size += size) {
		size = TEMP_FAILURE_RETRY(read(source->fd, bytes + cursor.size, sizeof(bytes) - cursor.size));
		if (size <= 0)
			break;
	}
	return cursor_u64(&cursor);
}

static struct error *read_header(struct perfdata *file, struct perfdata_source *source)
{
	u64 size = read_header_size(source);
	struct stat status;

	source->offset = sizeof(struct perfdata_pipe_header);
	source->seekable = !fstat(source->fd, &status) && S_ISREG(status.st_mode) &&
			   lseek(source->fd, 0, SEEK_CUR) == (off_t)source->offset;
	file->is_pipe = size == sizeof(struct perfdata_pipe_header);
	if (file->is_pipe)
		return NULL;
	if (size < sizeof(struct perfdata_file_header))
		return bad_header();
	if (!source->seekable)
		return error_remedy(error_new(ESPIPE, "a perf.data in file form cannot be read from a pipe"),
				    "Name the file with -i, or record with `-o -`.");
	return read_file_header(file, source, status.st_size);
}

static struct error *open_folder(struct perfdata *file, const char *folder)
{
	AUTO_FREE char *kallsyms = mem_format("%s/kcore_dir/kallsyms", folder);
	AUTO_STRVEC strvec names = { 0 };

	if (access(kallsyms, R_OK) == 0)
		file->kallsyms = MOVE(kallsyms);
	if (!file_list(&names, "%s", folder))
		return error_system(errno, "cannot list it");
	vec_for_each(name, &names) {
		const char *number = text_after(*name, PERFDATA_DIRECTORY_FILE ".");

		if (!number || !*number || number[strspn(number, "0123456789")])
			continue;
		AUTO_FREE char *path = mem_format("%s/%s", folder, *name);
		int fd = file_open_regular(path);

		if (fd < 0)
			return error_system(errno, "%s", *name);
		vec_push(&file->sources, (struct perfdata_source){ .fd = fd,
								   .seekable = true,
								   .swap = file->header.formats.swap,
								   .end = UINT64_MAX });
	}
	return NULL;
}

struct error *perfdata_open(int fd, const char *magic, const char *name, const char *folder,
			    struct perfdata **out)
{
	AUTO(perfdata_close) struct perfdata *file = NEW(struct perfdata);

	file->name = mem_string(name);
	file->header.formats.swap = is_magic(magic, true);
	vec_push(&file->sources,
		 (struct perfdata_source){ .fd = fd, .swap = file->header.formats.swap, .end = UINT64_MAX });
	if (is_first_format(magic))
		return error_remedy(error_new(ENOTSUP, "it was written by a perf older than 3.4"),
				    "Read it with perf.");
	TRY(read_header(file, file->sources.items));
	if (folder)
		TRY(open_folder(file, folder));
	else if (file->header.features[FEATURE_DIR_FORMAT].text)
		return error_remedy(error_new(EINVAL, "it is only a part of a recording in directory form"),
				    "Name the directory.");
	*out = MOVE(file);
	return NULL;
}

static struct error *read_tracing_data(struct perfdata *file, struct perfdata_record *record)
{
	struct perfdata_source *source = &file->sources.items[file->current];
	AUTO_STRBUF struct strbuf payload = { 0 };

	if (record->payload_size > HEADER_BYTES_LIMIT)
		return bad_header();
	/* Reading on moves the record. */
	record->size = MIN(record->size, sizeof(file->moved_record));
	record->bytes = memcpy(file->moved_record, record->bytes, record->size);
	TRY(perfdata_source_payload(source, &payload));
	if (source->is_cut)
		return NULL;
	return perfdata_header_add_feature(&file->header, FEATURE_TRACING_DATA, strbuf_text(&payload),
					   payload.length);
}

static struct error *follow(struct perfdata *file, struct perfdata_record *record)
{
	if (record->type == PERFDATA_TRACING_DATA)
		return read_tracing_data(file, record);
	/* A file that was made from a pipe may repeat what its header says. */
	if (record->type == PERFDATA_ATTR && !file->is_pipe)
		return NULL;
	return perfdata_header_follow(
		&file->header, record->type,
		(struct cursor){ record->bytes, record->size, .swap = file->header.formats.swap });
}

static void end_source(struct perfdata *file)
{
	struct perfdata_source *source = &file->sources.items[file->current];
	bool is_first = file->current++ == 0;

	if (source->is_cut || (is_first && file->is_unfinished))
		log_note("%s was cut short; it is read up to its last whole record, at byte %llu", file->name,
			 source->offset);
	else if (is_first && file->lacks_features)
		log_note("%s was cut short after its records, so event names and build-ids may be missing",
			 file->name);
	perfdata_source_rest(source);
}

static struct error *read_record(struct perfdata *file, struct perfdata_record *out)
{
	for (out->bytes = NULL; file->current < file->sources.count; end_source(file)) {
		TRY(perfdata_source_next(&file->sources.items[file->current], out));
		if (!out->bytes)
			continue;
		if (out->type < PERFDATA_TYPE_END)
			file->counts[out->type]++;
		if (out->type >= PERFDATA_FIRST_TYPE)
			return follow(file, out);
		return file->header.events.count
			       ? NULL
			       : error_new(EBADMSG, "it has records before any description of an event");
	}
	return NULL;
}

struct error *perfdata_next(struct perfdata *file, struct perfdata_record *out)
{
	if (file->read_ahead_given == file->read_ahead.count)
		return read_record(file, out);
	*out = file->read_ahead.items[file->read_ahead_given++];
	return NULL;
}

struct cursor perfdata_body(const struct perfdata *file, const struct perfdata_record *record)
{
	return (struct cursor){ record->bytes, record->size, sizeof(struct perf_event_header),
				.swap = file->header.formats.swap };
}

/* perf describes its events and the machine before it sends any record of the kernel's. */
struct error *perfdata_complete_header(struct perfdata *file)
{
	struct perfdata_record record = { .type = file->read_ahead.count ? vec_last(&file->read_ahead).type
									 : PERFDATA_ATTR };

	for (size_t bytes = 0; file->is_pipe && record.type >= PERFDATA_FIRST_TYPE &&
			       record.type != PERFDATA_FINISHED_INIT && record.type != PERFDATA_STAT_CONFIG &&
			       record.type != PERFDATA_AUXTRACE && bytes < READ_AHEAD_LIMIT;
	     bytes += record.size) {
		TRY(read_record(file, &record));
		if (!record.bytes)
			break;
		record.bytes = mem_copy(record.bytes, record.size);
		vec_push(&file->read_ahead, record);
	}
	return NULL;
}

/* perf gives a pipe of counts no features. */
bool perfdata_holds_counts(const struct perfdata *file)
{
	return file->header.features[FEATURE_STAT].text ||
	       (file->read_ahead.count && vec_last(&file->read_ahead).type == PERFDATA_STAT_CONFIG);
}

struct error *perfdata_drain(struct perfdata *file)
{
	struct perfdata_record record;

	while (!file->sources.items[0].seekable && file->current < file->sources.count)
		TRY(read_record(file, &record));
	return NULL;
}

/*
 * Samples are most of a file, and go straight from the inflater into the profile. They need the tables,
 * which tally writes first; another program's file is walked twice, for its tables and then for its samples.
 */
#include "store/gzip.h"
#include "store/pprof.h"
#include "store/pprof_branches.h"
#include "store/pprof_reader.h"

enum {
	MAX_FIELD_BYTES = 16 << 20,
	MAX_TABLE_BYTES = 1 << 30,
	MAX_FRAMES = 16384,
};

struct reader {
	struct pprof_tables tables;
	struct gunzip input;
	bool resolved;
	u64 last_field; /* its number */
	VEC(u32) frames;
	VEC(u64) values;
	VEC(struct label) labels;
};

/* Takes the top-level field at `offset`, whose encoding is `whole`. */
typedef struct error *field_handler(struct reader *reader, struct protobuf_field *field,
				    const struct cursor *whole, u64 offset);

static void read_frames(struct reader *reader, struct cursor *in)
{
	vec_reserve(&reader->frames, reader->frames.count + in->size);
	struct cursor ids = *in;
	u32 *next = reader->frames.items + reader->frames.count;

	while (cursor_left(&ids))
		*next++ = pprof_find_id(&reader->tables.frames, cursor_varint(&ids), &ids);
	reader->frames.count = next - reader->frames.items;
	in->failed = ids.failed;
}

static void read_label(struct reader *reader, struct cursor *in)
{
	u64 fields[PPROF_SCALARS];

	pprof_read_scalars(in, fields);
	struct label label = { .key = pprof_find_string(&reader->tables, fields[SAMPLE_LABEL_KEY], in) };

	if (!fields[SAMPLE_LABEL_TEXT] && (fields[SAMPLE_LABEL_NUMBER] || fields[SAMPLE_LABEL_UNIT])) {
		label.unit = pprof_find_string(&reader->tables, fields[SAMPLE_LABEL_UNIT], in) ?: label.key;
		label.value = fields[SAMPLE_LABEL_NUMBER];
	} else {
		label.value = pprof_find_string(&reader->tables, fields[SAMPLE_LABEL_TEXT], in);
	}
	if (label.key)
		vec_push(&reader->labels, label);
}

static bool parse_sample(struct reader *reader, struct cursor *in)
{
	struct protobuf_field field;

	reader->frames.count = reader->values.count = reader->labels.count = 0;
	while (protobuf_next(in, &field)) {
		if (field.number == SAMPLE_LOCATIONS)
			read_frames(reader, &field.body);
		else if (field.number == SAMPLE_LABEL)
			read_label(reader, &field.body);
		while (field.number == SAMPLE_VALUES && cursor_left(&field.body))
			vec_push(&reader->values, cursor_varint(&field.body));
		in->failed |= field.body.failed;
	}
	return !in->failed && reader->values.count == reader->tables.value_count;
}

/* Inlined functions count as frames. */
static bool is_too_deep(const struct reader *reader)
{
	size_t depth = 0;

	if (reader->frames.count * MAX(reader->tables.most_lines, 1) <= MAX_FRAMES)
		return false;
	vec_for_each(frame, &reader->frames)
		depth += MAX(reader->tables.profile->frames.items[*frame].line_count, 1);
	return depth > MAX_FRAMES;
}

static struct error *read_sample(struct reader *reader, struct protobuf_field *field,
				 const struct cursor *whole, u64 offset)
{
	struct profile *profile = reader->tables.profile;

	if (field->number != PPROF_SAMPLE)
		return NULL;
	if (!parse_sample(reader, &field->body))
		return error_new(EBADMSG, "bad sample at offset %llu of its pprof data", offset);
	if (is_too_deep(reader))
		return error_new(EFBIG,
				 "the stack at offset %llu of its pprof data passes the limit of %d frames",
				 offset, MAX_FRAMES);
	if (pprof_take_branch(profile, reader->frames.items, reader->frames.count, reader->labels.items,
			      reader->labels.count))
		return NULL;
	u32 stack = profile_stack(profile, reader->frames.items, reader->frames.count);
	u32 labels = profile_labels(profile, reader->labels.items, reader->labels.count);

	for (u32 event = 0; event < reader->tables.columns.count; event++) {
		const struct pprof_columns *columns = &reader->tables.columns.items[event];
		u64 samples = columns->samples == PPROF_ABSENT ? 0 : reader->values.items[columns->samples];
		u64 period = reader->values.items[columns->period];

		if ((s64)(samples | period) < 0)
			return error_remedy(
				error_new(ERANGE, "the sample at offset %llu of its pprof data is negative",
					  offset),
				"If it is the difference of two profiles, give those to `tally diff`.");
		if (samples || period)
			profile_add(profile, stack, labels, event, samples, period);
	}
	return NULL;
}

static struct error *keep_table(struct reader *reader, struct protobuf_field *field,
				const struct cursor *whole, u64 offset)
{
	if (field->number == PPROF_SAMPLE || field->number >= PPROF_FIELD_END)
		return NULL;
	reader->tables.field_bytes += whole->offset;
	if (reader->tables.field_bytes > MAX_TABLE_BYTES)
		return error_new(EFBIG, "by offset %llu its names and addresses pass the limit of %d MiB",
				 offset, MAX_TABLE_BYTES >> 20);
	protobuf_add_varint(&reader->tables.fields[field->number], offset);
	strbuf_add_bytes(&reader->tables.fields[field->number], whole->bytes, whole->offset);
	return NULL;
}

static struct error *read_in_order(struct reader *reader, struct protobuf_field *field,
				   const struct cursor *whole, u64 offset)
{
	if (!reader->resolved &&
	    (field->number == PPROF_SAMPLE || field->number == PPROF_DEFAULT_SAMPLE_TYPE)) {
		TRY(pprof_tables_resolve(&reader->tables));
		reader->resolved = true;
	}
	return (reader->resolved ? read_sample : keep_table)(reader, field, whole, offset);
}

static struct cursor bytes_ahead(const struct gunzip *input)
{
	return cursor_over(strbuf_text(&input->buffer) + input->position, gunzip_ahead(input));
}

static struct error *not_pprof(u64 offset)
{
	return error_new(EBADMSG, "it is neither pprof nor perf.data: bad field at offset %llu", offset);
}

static bool is_profile_tag(u64 tag)
{
	if (tag >> 3 <= PPROF_STRING)
		return tag >> 3 && (tag & 7) == WIRE_BYTES;
	return (tag & 7) <= WIRE_BYTES || (tag & 7) == WIRE_FIXED32;
}

struct error *pprof_check_start(const void *bytes, size_t size)
{
	struct cursor in = cursor_over(bytes, size);

	return gzip_has_magic(bytes, size) || is_profile_tag(cursor_varint(&in)) ? NULL : not_pprof(0);
}

/* Brings the whole of the next field into the buffer, and checks what its start alone can tell. */
static struct error *fill_field(struct gunzip *input)
{
	TRY(gunzip_fill(input, 2 * (size_t)VARINT_MAX_BYTES));
	struct cursor in = bytes_ahead(input);
	u64 tag = cursor_varint(&in), size = (tag & 7) == WIRE_BYTES ? cursor_varint(&in) : 0;

	if (!in.failed && !is_profile_tag(tag))
		return not_pprof(input->consumed);
	if (size > MAX_FIELD_BYTES)
		return error_new(EFBIG,
				 "the field at offset %llu of its pprof data passes the limit of %d MiB",
				 input->consumed, MAX_FIELD_BYTES >> 20);
	return gunzip_fill(input, in.offset + size);
}

static struct error *cut_short(u64 offset)
{
	return error_new(EBADMSG, "it is cut short at offset %llu, or is not a pprof file", offset);
}

static struct error *walk(struct reader *reader, field_handler *handle)
{
	struct gunzip *input = &reader->input;
	struct protobuf_field field = { 0 };

	for (;;) {
		TRY(fill_field(input));
		struct cursor in = bytes_ahead(input);

		if (!in.size)
			return NULL;
		if (!protobuf_next(&in, &field))
			return field.type == WIRE_BYTES || in.offset == in.size
				       ? cut_short(input->consumed + in.size)
				       : not_pprof(input->consumed);
		TRY(handle(reader, &field, &in, input->consumed));
		reader->last_field = field.number;
		gunzip_consume(input, in.offset);
	}
}

/* Whether the file opens with an empty string and then the version comment. */
static bool written_by_tally(struct cursor in)
{
	struct protobuf_field field;

	return protobuf_next(&in, &field) && field.number == PPROF_STRING && protobuf_next(&in, &field) &&
	       field.number == PPROF_STRING && field.body.size > strlen(PPROF_VERSION_COMMENT) &&
	       memcmp(field.body.bytes, PPROF_VERSION_COMMENT, strlen(PPROF_VERSION_COMMENT)) == 0;
}

static struct error *read_foreign(struct reader *reader)
{
	struct gunzip start = { .file = reader->input.file, .file_size = reader->input.file_size };

	TRY(walk(reader, keep_table));
	if (!reader->tables.fields[PPROF_SAMPLE_TYPE].length || !reader->tables.fields[PPROF_STRING].length)
		return cut_short(reader->input.consumed);
	TRY(pprof_tables_resolve(&reader->tables));
	gunzip_free(&reader->input);
	reader->input = start;
	return walk(reader, read_sample);
}

static struct error *read_own(struct reader *reader)
{
	TRY(walk(reader, read_in_order));
	return reader->last_field == PPROF_DEFAULT_SAMPLE_TYPE ? NULL : cut_short(reader->input.consumed);
}

static void reader_free(struct reader *reader)
{
	pprof_tables_free(&reader->tables);
	gunzip_free(&reader->input);
	vec_free(&reader->frames);
	vec_free(&reader->values);
	vec_free(&reader->labels);
}

struct error *pprof_decode(const void *bytes, size_t size, struct profile **out)
{
	AUTO_VALUE(reader_free)
	struct reader reader = { .tables.profile = profile_new(),
				 .input = { .file = bytes, .file_size = size } };

	struct error *err =
		gunzip_fill(&reader.input, 64)
			?: (written_by_tally(bytes_ahead(&reader.input)) ? read_own : read_foreign)(&reader);

	if (err)
		return err->code == EFBIG ? error_remedy(err, PPROF_LIMIT_REMEDY) : err;
	if (!reader.tables.profile->events.count)
		return error_new(EBADMSG, "it has no sample types by offset %llu", reader.input.consumed);
	profile_shrink(reader.tables.profile);
	*out = MOVE(reader.tables.profile);
	return NULL;
}

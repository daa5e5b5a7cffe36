#include "base/escape.h"
#include "model/stack_path.h"
#include "store/gzip.h"
#include "store/pprof.h"
#include "store/pprof_branches.h"
#include "store/pprof_format.h"
#include "store/pprof_order.h"
#include "store/protobuf.h"

enum {
	FLUSH_BYTES = 256 * 1024
};

/* pprof's function, which unlike the model's includes the source file. Strings are the file's. */
struct function_key {
	u32 name, system_name, source, unused;
	u64 start;
};

struct writer {
	const struct profile *profile;
	struct pprof_order order;
	z_stream gzip;
	struct strbuf *out;
	struct strbuf pending; /* not yet compressed */
	struct strbuf message, inner, text;

	struct intern strings;
	size_t strings_written;
	u32 *string_ids; /* by the profile's number; 0 until first used */
	struct intern functions;
	struct strbuf labels; /* each set, encoded */
	size_t *label_ends;
	u32 branch_keys[PPROF_BRANCH_LABELS];

	struct stack_path path; /* each step notes the size of its encoded locations */
	VEC(u8) locations;	/* filled from the end, because the leaf comes first */
};

static void flush(struct writer *writer, bool last)
{
	gzip_write(&writer->gzip, &writer->pending, last, writer->out);
	strbuf_truncate(&writer->pending, 0);
}

static void write_message(struct writer *writer, u32 field, struct strbuf *message)
{
	protobuf_add_message(&writer->pending, field, message);
	if (writer->pending.length >= FLUSH_BYTES)
		flush(writer, false);
}

static u32 text_id(struct writer *writer, const char *text)
{
	strbuf_truncate(&writer->text, 0);
	escape_to_utf8(&writer->text, text);
	return intern_string(&writer->strings, strbuf_text(&writer->text));
}

static u32 string_id(struct writer *writer, u32 string)
{
	if (string && !writer->string_ids[string])
		writer->string_ids[string] = text_id(writer, profile_text(writer->profile, string));
	return writer->string_ids[string];
}

static void write_strings(struct writer *writer)
{
	while (writer->strings_written < writer->strings.keys.count) {
		strbuf_add(&writer->message, intern_text(&writer->strings, writer->strings_written++));
		write_message(writer, PPROF_STRING, &writer->message);
	}
}

/* The first two strings open the file: they tell a reader that the samples come after all the tables. */
static void write_comments(struct writer *writer)
{
	AUTO_STRVEC strvec comments = { 0 };

	vec_push(&comments, mem_format(PPROF_VERSION_COMMENT "%d", PPROF_VERSION));
	text_id(writer, "");
	text_id(writer, comments.items[0]);
	write_strings(writer);
	pprof_comments_format(writer->profile, &comments);
	vec_for_each(comment, &comments)
		protobuf_add_number(&writer->pending, PPROF_COMMENT, text_id(writer, *comment));
}

static void write_value_type(struct writer *writer, u32 field, u32 name, u32 unit)
{
	protobuf_add_number(&writer->message, VALUE_TYPE_NAME, name);
	protobuf_add_number(&writer->message, VALUE_TYPE_UNIT, unit);
	write_message(writer, field, &writer->message);
}

static void write_events(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	vec_for_each(event, &profile->events) {
		bool first = event == profile->events.items;
		AUTO_FREE char *count_name =
			first ? mem_string("samples")
			      : mem_format("%s_samples", profile_text(profile, event->name));
		u32 count_id = text_id(writer, count_name);
		u32 name = string_id(writer, event->name), unit = string_id(writer, event->unit);

		write_value_type(writer, PPROF_SAMPLE_TYPE, count_id, text_id(writer, "count"));
		write_value_type(writer, PPROF_SAMPLE_TYPE, name, unit);
		if (first) {
			write_value_type(writer, PPROF_PERIOD_TYPE, name, unit);
			protobuf_add_number(&writer->pending, PPROF_PERIOD,
					    event->samples ? event->period / event->samples : 0);
		}
	}
	protobuf_add_number(&writer->pending, PPROF_TIME, profile->start_time);
	protobuf_add_number(&writer->pending, PPROF_DURATION, profile->duration);
}

/* Unnamed code gets a name all the same, so that other tools add it up by function; it has no system name. */
static u32 function_id(struct writer *writer, u32 frame, const struct profile_line *line)
{
	const struct profile_function *function = &writer->profile->functions.items[line->function];
	struct function_key key = { .start = function->start };

	if (function->name) {
		key.name = string_id(writer, function->name);
		key.system_name = string_id(writer, function->system_name ?: function->name);
	} else {
		profile_frame_name(writer->profile, frame, &writer->inner);
		key.name = text_id(writer, strbuf_text(&writer->inner));
		strbuf_truncate(&writer->inner, 0);
	}
	key.source = string_id(writer, line->source);
	return intern_bytes(&writer->functions, &key, sizeof(key)) + 1;
}

static void write_location(struct writer *writer, u32 frame, u32 mapping)
{
	const struct profile_frame *place = &writer->profile->frames.items[frame];
	const struct profile_line own = { .function = place->function };

	protobuf_add_number(&writer->message, LOCATION_ID, writer->order.location_ids[frame]);
	protobuf_add_number(&writer->message, LOCATION_ADDRESS, place->offset);
	protobuf_add_number(&writer->message, LOCATION_MAPPING, mapping);
	for (u32 i = 0; i < MAX(place->line_count, 1U); i++) {
		struct profile_line line =
			place->line_count ? writer->profile->lines.items[place->first_line + i] : own;

		if (i + 1 == place->line_count)
			line.function = place->function;
		protobuf_add_number(&writer->inner, LINE_FUNCTION, function_id(writer, frame, &line));
		protobuf_add_number(&writer->inner, LINE_NUMBER, line.number);
		protobuf_add_message(&writer->message, LOCATION_LINE, &writer->inner);
	}
	write_message(writer, PPROF_LOCATION, &writer->message);
}

/* A mapping starts at 0 in memory and in its file, so that an address is an offset. */
static void write_mapping(struct writer *writer, u32 id, const struct profile_frame *highest)
{
	const struct profile_file *file = &writer->profile->files.items[highest->file];

	protobuf_add_number(&writer->message, MAPPING_ID, id);
	protobuf_add_number(&writer->message, MAPPING_LIMIT, highest->offset + 1 ?: UINT64_MAX);
	protobuf_add_number(&writer->message, MAPPING_PATH, string_id(writer, file->path));
	protobuf_add_number(&writer->message, MAPPING_BUILD_ID, string_id(writer, file->build_id));
	protobuf_add_number(&writer->message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_add_number(&writer->message, MAPPING_CPUMODE, file->cpumode);
	write_message(writer, PPROF_MAPPING, &writer->message);
}

static void write_frames(struct writer *writer)
{
	const struct profile_frame *frames = writer->profile->frames.items;
	u32 mapping = 1;

	vec_for_each(frame, &writer->order.frames) {
		write_location(writer, *frame, mapping);
		if (frame == &vec_last(&writer->order.frames) || frames[frame[1]].file != frames[*frame].file)
			write_mapping(writer, mapping++, &frames[*frame]);
	}
	for (size_t i = 0; i < writer->functions.keys.count; i++) {
		const struct function_key *function = writer->functions.keys.items[i].bytes;

		protobuf_add_number(&writer->message, FUNCTION_ID, i + 1);
		protobuf_add_number(&writer->message, FUNCTION_NAME, function->name);
		protobuf_add_number(&writer->message, FUNCTION_SYSTEM_NAME, function->system_name);
		protobuf_add_number(&writer->message, FUNCTION_SOURCE, function->source);
		protobuf_add_number(&writer->message, FUNCTION_START, function->start);
		write_message(writer, PPROF_FUNCTION, &writer->message);
	}
}

static void encode_label(struct writer *writer, const struct label *label)
{
	protobuf_add_number(&writer->inner, SAMPLE_LABEL_KEY, string_id(writer, label->key));
	if (label->unit) {
		protobuf_add_number(&writer->inner, SAMPLE_LABEL_NUMBER, label->value);
		protobuf_add_number(&writer->inner, SAMPLE_LABEL_UNIT, string_id(writer, label->unit));
	} else {
		protobuf_add_number(&writer->inner, SAMPLE_LABEL_TEXT, string_id(writer, label->value));
	}
	protobuf_add_message(&writer->labels, SAMPLE_LABEL, &writer->inner);
}

/* Only the sets in use, so that a filtered file does not name the tasks that were left out. */
static void encode_label_sets(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	writer->label_ends = NEW_ARRAY(size_t, profile->label_sets.keys.count + 1);
	vec_for_each(row, &profile->rows)
		writer->label_ends[row->labels + 1] = true;
	vec_for_each(branch, &profile->branches)
		writer->label_ends[branch->labels + 1] = true;
	for (int i = 0; profile->branches.count && i < PPROF_BRANCH_LABELS; i++)
		writer->branch_keys[i] = text_id(writer, pprof_branch_keys[i]);
	for (size_t set = 0; set < profile->label_sets.keys.count; set++) {
		size_t count;
		const struct label *labels = profile_label_set(profile, set, &count);

		for (size_t i = 0; writer->label_ends[set + 1] && i < count; i++)
			encode_label(writer, &labels[i]);
		writer->label_ends[set + 1] = writer->labels.length;
	}
}

/* Makes room in front of the `kept` bytes at the end of `locations`. */
static u8 *reserve_locations(struct writer *writer, size_t kept, size_t wanted)
{
	size_t before = writer->locations.capacity;

	vec_reserve(&writer->locations, wanted);
	u8 *end = writer->locations.items + writer->locations.capacity;

	if (writer->locations.capacity != before && kept)
		memmove(end - kept, writer->locations.items + before - kept, kept);
	return end;
}

/* Encodes only the frames that the last stack did not have. */
static void add_locations(struct writer *writer, u32 stack)
{
	const struct profile_stack *stacks = writer->profile->stacks.items;
	struct stack_path *path = &writer->path;

	path->steps.count = stack_path_compare(path, writer->profile, stack);
	size_t size = path->steps.count ? vec_last(&path->steps).note : 0;
	u8 *end = reserve_locations(writer, size, size + (path->missing.count + 1) * VARINT_MAX_BYTES);

	while (path->missing.count) {
		u8 varint[VARINT_MAX_BYTES];

		stack = path->missing.items[--path->missing.count];
		for (size_t i =
			     protobuf_encode_varint(varint, writer->order.location_ids[stacks[stack].frame]);
		     i;)
			*(end - ++size) = varint[--i];
		vec_push(&path->steps, (struct path_step){ stack, size });
	}
	if (size)
		protobuf_add_bytes(&writer->message, SAMPLE_LOCATIONS, end - size, size);
}

/* The values come first, so that the outer frames and the labels are one run, the same as the last row's. */
static void write_sample(struct writer *writer, const struct profile_row *row, u64 *values)
{
	const size_t *ends = &writer->label_ends[row->labels];

	for (size_t i = 0; i < 2 * writer->profile->events.count; i++)
		protobuf_add_varint(&writer->inner, MOVE_LEAVING(values[i], 0));
	protobuf_add_message(&writer->message, SAMPLE_VALUES, &writer->inner);
	add_locations(writer, row->stack);
	strbuf_add_bytes(&writer->message, strbuf_text(&writer->labels) + ends[0], ends[1] - ends[0]);
	write_message(writer, PPROF_SAMPLE, &writer->message);
}

static void write_branch(struct writer *writer, const struct profile_branch *branch)
{
	const u32 ends[] = { branch->to, branch->from, branch->start };
	const u64 numbers[PPROF_BRANCH_LABELS] = { branch->count, branch->event, branch->cycles,
						   branch->flags };
	const size_t *set = &writer->label_ends[branch->labels];

	strbuf_repeat(&writer->inner, 0, 2 * (long)writer->profile->events.count);
	protobuf_add_message(&writer->message, SAMPLE_VALUES, &writer->inner);
	for (size_t i = 0; i < ARRAY_SIZE(ends) - !branch->start; i++)
		protobuf_add_varint(&writer->inner, writer->order.location_ids[ends[i]]);
	protobuf_add_message(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
	strbuf_add_bytes(&writer->message, strbuf_text(&writer->labels) + set[0], set[1] - set[0]);
	for (int i = 0; i < PPROF_BRANCH_LABELS; i++) {
		protobuf_add_number(&writer->inner, SAMPLE_LABEL_KEY, writer->branch_keys[i]);
		protobuf_add_number(&writer->inner, SAMPLE_LABEL_NUMBER, numbers[i]);
		protobuf_add_number(&writer->inner, SAMPLE_LABEL_UNIT, writer->branch_keys[i]);
		protobuf_add_message(&writer->message, SAMPLE_LABEL, &writer->inner);
	}
	write_message(writer, PPROF_SAMPLE, &writer->message);
}

static void write_samples(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE u64 *values = NEW_ARRAY(u64, 2 * profile->events.count + 1);

	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = &profile->rows.items[writer->order.rows[i]];
		const struct profile_row *next = &profile->rows.items[writer->order.rows[i + 1]];

		values[2 * (size_t)row->event] += row->samples;
		values[2 * (size_t)row->event + 1] += row->period;
		if (i + 1 == profile->rows.count || next->stack != row->stack || next->labels != row->labels)
			write_sample(writer, row, values);
	}
	vec_for_each(branch, &profile->branches)
		write_branch(writer, branch);
}

static void writer_free(struct writer *writer)
{
	pprof_order_free(&writer->order);
	strbuf_free(&writer->pending);
	strbuf_free(&writer->message);
	strbuf_free(&writer->inner);
	strbuf_free(&writer->text);
	strbuf_free(&writer->labels);
	intern_free(&writer->strings);
	intern_free(&writer->functions);
	free(writer->string_ids);
	free(writer->label_ends);
	stack_path_free(&writer->path);
	vec_free(&writer->locations);
}

void pprof_encode(const struct profile *profile, enum pprof_effort effort, struct strbuf *out)
{
	AUTO_VALUE(writer_free)
	struct writer writer = {
		.profile = profile,
		.order = pprof_order_of(profile),
		.out = out,
		.string_ids = NEW_ARRAY(u32, profile->strings.keys.count),
	};

	gzip_start(&writer.gzip, effort == PPROF_QUICK ? 1 : 6);
	write_comments(&writer);
	write_events(&writer);
	write_frames(&writer);
	encode_label_sets(&writer);
	write_strings(&writer);
	write_samples(&writer);
	/* This field is last and always present, so that a reader can tell a whole file from a cut one. */
	protobuf_add_varint(&writer.pending, PPROF_DEFAULT_SAMPLE_TYPE << 3 | WIRE_VARINT);
	protobuf_add_varint(&writer.pending,
			    profile->events.count ? string_id(&writer, profile->events.items[0].name) : 0);
	flush(&writer, true);
}

#include "store/tracing.h"

#include <traceevent/event-parse.h>

#include "base/fault.h"
#include "base/text.h"

#define MAGIC "\027\010\104tracing"

enum {
	/* A field lies in the first 64 KiB. It can point 64 KiB past itself, at as much again. */
	FIELD_REACH = 1 << 16,
	SAMPLE_ROOM = 4 * FIELD_REACH,
	FORMAT_LIMIT = 1 << 20,
};

struct tracing {
	struct tep_handle *tep;
	struct map events; /* by id: those whose fields are within reach */
	struct trace_seq text;
	/* The library trusts a sample to be as its format says, so it is given a copy with zeros after it. */
	u8 *sample;
	size_t sample_size;

	struct dso *kernel;
	struct intern names;
	struct map places; /* by address */
};

void tracing_free(struct tracing *tracing)
{
	if (!tracing)
		return;
	map_for_each(entry, &tracing->places)
		free(entry->pointer);
	map_free(&tracing->places);
	map_free(&tracing->events);
	intern_free(&tracing->names);
	trace_seq_destroy(&tracing->text);
	tep_free(tracing->tep);
	free(tracing->sample);
	free(tracing);
}

static bool is_within_reach(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if (field->offset < 0 || field->size < 0 || field->offset > FIELD_REACH - field->size)
			return false;
	return true;
}

struct parsing {
	struct tep_handle *tep;
	const char *system, *text;
	size_t size;
	struct tep_event *event;
};

/* An event whose print format is not understood is still made, and prints its fields. */
static void parse_format(void *context)
{
	struct parsing *job = context;

	tep_parse_format(job->tep, &job->event, job->text, job->size, job->system);
}

/* A u32 count; then for each a u64 size and the text of its format file. */
static void read_formats(struct tracing *tracing, struct cursor *cursor, const char *system)
{
	for (u32 count = cursor_u32(cursor); count && !cursor->failed; count--) {
		u64 size = cursor_u64(cursor);
		const char *text = cursor_take(cursor, size);
		struct parsing job = { tracing->tep, system, text, size, NULL };

		if (text && size <= FORMAT_LIMIT && !fault_survive(parse_format, &job))
			cursor->failed = true;
		struct tep_event *event = job.event;

		if (event && is_within_reach(event->format.common_fields) &&
		    is_within_reach(event->format.fields))
			map_put(&tracing->events, event->id, event);
	}
}

/* Lines of `0xADDRESS : "TEXT"`. The library's own reader goes past the end of any other. */
static void read_constant_strings(struct tracing *tracing, struct cursor *cursor)
{
	u32 size = cursor_u32(cursor);
	const char *bytes = cursor_take(cursor, size);
	AUTO_FREE char *all = bytes ? mem_string_n(bytes, size) : NULL;

	for (char *rest = all, *line; (line = strsep(&rest, "\n"));) {
		u64 address = strtoull(line, &line, 16);
		const char *quoted = text_after(line, " : ");

		if (quoted && *quoted == '"' && strlen(quoted) >= strlen("\"ab\""))
			tep_register_print_string(tracing->tep, quoted, address);
	}
}

static void read_machine(struct tracing *tracing, struct cursor *cursor)
{
	bool is_big_endian = cursor_u8(cursor);

	cursor->swap = is_big_endian != (BYTE_ORDER == BIG_ENDIAN);
	tep_set_file_bigendian(tracing->tep, is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tracing->tep, cursor_u8(cursor) == sizeof(u32) ? sizeof(u32) : sizeof(u64));
	cursor_u32(cursor); /* the size of a page */
}

/*
 * The magic, a version string, the machine, two named files that describe ftrace's rings, ftrace's own
 * formats, a list of systems each with its name and formats, kallsyms (empty) and the kernel's constant
 * strings.
 */
struct error *tracing_parse(const void *bytes, size_t size, struct tracing **out)
{
	AUTO(tracing_free) struct tracing *tracing = NEW(struct tracing);
	struct cursor cursor = cursor_over(bytes, size);
	const char *magic = cursor_take(&cursor, strlen(MAGIC));

	fault_install_handlers();
	tep_set_loglevel(TEP_LOG_NONE);
	tracing->tep = tep_alloc();
	tracing->sample = mem_alloc(SAMPLE_ROOM, 1);
	trace_seq_init(&tracing->text);
	cursor.failed |= !magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0;
	cursor_string(&cursor);
	read_machine(tracing, &cursor);
	for (int file = 0; file < 2; file++) {
		cursor_string(&cursor);
		cursor_take(&cursor, cursor_u64(&cursor));
	}
	read_formats(tracing, &cursor, "ftrace");
	for (u32 systems = cursor_u32(&cursor); systems && !cursor.failed; systems--)
		read_formats(tracing, &cursor, cursor_string(&cursor));
	cursor_take(&cursor, cursor_u32(&cursor));
	read_constant_strings(tracing, &cursor);
	if (cursor.failed)
		return error_new(EBADMSG, "its tracepoint formats are damaged, at their byte %zu",
				 cursor.offset);
	*out = MOVE(tracing);
	return NULL;
}

static char *name_address(void *context, unsigned long long *address, char **module)
{
	struct tracing *tracing = context;
	struct place *place = map_get(&tracing->places, *address);

	if (!place) {
		place = NEW(struct place);
		place->offset = *address;
		dso_name(tracing->kernel, place, 1, &tracing->names);
		map_put(&tracing->places, *address, place);
	}
	*module = NULL;
	*address = place->start;
	return (char *)place->name;
}

void tracing_use_kernel(struct tracing *tracing, struct dso *kernel)
{
	if (!tracing || tracing->kernel == kernel)
		return;
	tracing->kernel = kernel;
	if (kernel)
		tep_set_function_resolver(tracing->tep, name_address, tracing);
	else
		tep_reset_function_resolver(tracing->tep);
}

static struct tep_event *find_event(const struct tracing *tracing, u64 id)
{
	return tracing ? map_get(&tracing->events, id) : NULL;
}

char *tracing_event_name(const struct tracing *tracing, u64 id)
{
	const struct tep_event *event = find_event(tracing, id);

	return event ? mem_format("%s:%s", event->system, event->name) : NULL;
}

void tracing_field_names(const struct tracing *tracing, u64 id, strvec *out)
{
	const struct tep_event *event = find_event(tracing, id);

	for (const struct tep_format_field *field = event ? event->format.fields : NULL; field;
	     field = field->next)
		vec_push(out, mem_string(field->name));
}

static struct tep_record start_printing(struct tracing *tracing, const struct record *record)
{
	size_t size = MIN(record->sample.raw_size, FIELD_REACH);

	if (size)
		memcpy(tracing->sample, record->sample.raw, size);
	if (tracing->sample_size > size)
		memset(tracing->sample + size, 0, tracing->sample_size - size);
	tracing->sample_size = size;
	trace_seq_reset(&tracing->text);
	return (struct tep_record){ .data = tracing->sample, .size = (int)size, .cpu = record->cpu };
}

static void finish_printing(struct tracing *tracing, struct strbuf *out)
{
	size_t length = strnlen(tracing->text.buffer, tracing->text.len);

	while (length && tracing->text.buffer[length - 1] == '\n')
		length--;
	strbuf_add_bytes(out, tracing->text.buffer, length);
}

struct printing {
	struct tracing *tracing;
	struct tep_record record;
	struct tep_format_field *field; /* or NULL for the whole sample */
};

static void print_with_library(void *context)
{
	struct printing *job = context;
	struct tracing *tracing = job->tracing;

	if (job->field)
		tep_print_field_content(&tracing->text, job->record.data, job->record.size, job->field);
	/* The library goes by the id in the sample, which in a group's read is the leader's. */
	else if (find_event(tracing, tep_data_type(tracing->tep, &job->record)))
		tep_print_event(tracing->tep, &tracing->text, &job->record, "%s", TEP_PRINT_INFO);
}

static void print(struct tracing *tracing, const struct record *sample, struct tep_format_field *field,
		  struct strbuf *out)
{
	struct printing job = { tracing, start_printing(tracing, sample), field };

	if (fault_survive(print_with_library, &job))
		finish_printing(tracing, out);
	else
		strbuf_add(out, "[FAILED TO PARSE]");
}

void tracing_print(struct tracing *tracing, u64 id, const struct record *sample, struct strbuf *out)
{
	if (find_event(tracing, id) && sample->sample.raw_size)
		print(tracing, sample, NULL, out);
}

/* What follows "NAME=" at the start of a word, or NULL. */
static const char *printed_value(const char *printed, const char *name)
{
	for (const char *word = printed; word; word = strchr(word, ' ') ? strchr(word, ' ') + 1 : NULL) {
		const char *rest = text_after(word, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}

void tracing_print_field(struct tracing *tracing, u64 id, const struct record *sample, const char *name,
			 const char *printed, struct strbuf *out)
{
	struct tep_event *event = find_event(tracing, id);
	struct tep_format_field *field = event ? tep_find_any_field(event, name) : NULL;

	if (!field)
		return;
	const char *value = field->flags & TEP_FIELD_IS_STRING ? NULL : printed_value(printed, name);

	if (value)
		strbuf_add_bytes(out, value, strcspn(value, " "));
	else
		print(tracing, sample, field, out);
}

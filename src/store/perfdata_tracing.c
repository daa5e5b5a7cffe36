/* perfdata_add_tracing(): makes from tracefs what store/tracing.c parses. */
#include "base/file.h"
#include "event/trace_format.h"
#include "records/encode.h"
#include "store/perfdata_features.h"

/* Version 0.5 lacks only ftrace's table of task names. */
#define MAGIC_AND_VERSION "\027\010\104tracing0.5"

/* Takes `text` over, and gives back the newline that file_read() took. */
static void put_file(struct strbuf *out, char *text, size_t size_of_size)
{
	size_t size = text ? strlen(text) + 1 : 0;

	if (size_of_size == sizeof(u32))
		encode_u32(out, size);
	else
		encode_u64(out, size);
	if (text)
		strbuf_format(out, "%s\n", text);
	free(text);
}

static void put_name(struct strbuf *out, const char *name)
{
	strbuf_add_bytes(out, name, strlen(name) + 1);
}

/* Each as a system of its own, which the format allows. */
static struct error *put_tracepoint(struct strbuf *out, const struct tracefs *tracefs,
				    const struct perfdata_event *event)
{
	AUTO_FREE char *system = NULL;
	char *format;

	TRY(trace_format_read(tracefs, event->name, event->attr.config, &system, &format));
	put_name(out, system);
	encode_u32(out, 1);
	put_file(out, format, sizeof(u64));
	return NULL;
}

static void put_preamble(struct strbuf *out, const struct tracefs *tracefs)
{
	static const char *const ring_files[] = { "header_page", "header_event" };

	put_name(out, MAGIC_AND_VERSION);
	strbuf_add_char(out, BYTE_ORDER == BIG_ENDIAN);
	strbuf_add_char(out, sizeof(long));
	encode_u32(out, getpagesize());
	for (size_t i = 0; i < ARRAY_SIZE(ring_files); i++) {
		put_name(out, ring_files[i]);
		put_file(out, file_read("%s/%s", tracefs->events, ring_files[i]), sizeof(u64));
	}
	encode_u32(out, 0); /* ftrace's own formats */
}

struct error *perfdata_add_tracing(struct perfdata_header *header)
{
	struct strbuf *out = &header->features[FEATURE_TRACING_DATA];
	AUTO_VALUE(tracefs_close) struct tracefs tracefs = { 0 };
	AUTO_STRBUF struct strbuf systems = { 0 };
	AUTO_MAP struct map seen = { 0 };

	vec_for_each(event, &header->events) {
		if (event->attr.type != PERF_TYPE_TRACEPOINT ||
		    map_insert(&seen, event->attr.config)->number++)
			continue;
		TRY(tracefs_open(&tracefs));
		TRY(put_tracepoint(&systems, &tracefs, event));
	}
	if (!seen.count)
		return NULL;
	put_preamble(out, &tracefs);
	encode_u32(out, seen.count);
	strbuf_add_bytes(out, systems.text, systems.length);
	encode_u32(out, 0); /* kallsyms */
	put_file(out, file_read("%s/../printk_formats", tracefs.events), sizeof(u32));
	return NULL;
}

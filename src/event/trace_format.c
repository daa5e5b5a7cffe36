#include "event/trace_format.h"

#include "base/file.h"

/* An event is mostly named after its tracepoint, which saves a search of them all. */
static char *find_tracepoint(const struct tracefs *tracefs, const char *name, u64 id)
{
	AUTO_STRVEC strvec parts = { 0 };

	strvec_split(&parts, name, ":/");
	if (parts.count >= 2 &&
	    (u64)file_read_number(-1, "%s/%s/%s/id", tracefs->events, parts.items[0], parts.items[1]) == id)
		return mem_format("%s:%s", parts.items[0], parts.items[1]);
	return tracefs_name(tracefs, id);
}

struct error *trace_format_read(const struct tracefs *tracefs, const char *name, u64 id, char **system,
				char **text)
{
	AUTO_FREE char *found = find_tracepoint(tracefs, name, id);
	char *own_name = found;

	*text = strsep(&own_name, ":") ? file_read("%s/%s/%s/format", tracefs->events, found, own_name)
				       : NULL;
	if (!*text)
		return error_system(found ? errno : ENOENT, "cannot read the format of %s", name);
	*system = MOVE(found);
	return NULL;
}

struct error *trace_format_open(struct trace_format *format, const struct tracefs *tracefs,
				const struct event *event)
{
	AUTO_FREE char *system = NULL, *text = NULL;

	TRY(trace_format_read(tracefs, event->name, event->parts.items[0].attr.config, &system, &text));
	tep_set_loglevel(TEP_LOG_NONE);
	format->tep = tep_alloc();
	/* One whose print format is not understood is still made. */
	tep_parse_format(format->tep, &format->event, text, strlen(text), system);
	return format->event ? NULL : error_new(EBADMSG, "cannot understand the format of %s", event->name);
}

void trace_format_close(struct trace_format *format)
{
	tep_free(MOVE(format->tep));
}

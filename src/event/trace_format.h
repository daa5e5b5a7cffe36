/* The fields of one of this kernel's tracepoints. libtraceevent parses its format. */
#pragma once

#include <traceevent/event-parse.h>

#include "event/event.h"
#include "event/tracefs.h"

/* All zero is one that is not open. */
struct trace_format {
	struct tep_handle *tep;
	struct tep_event *event;
};

/* The text of its format file, and the name of its system, for the caller to free. `name` is the event's. */
MUST_CHECK struct error *trace_format_read(const struct tracefs *tracefs, const char *name, u64 id,
					   char **system, char **text);
MUST_CHECK struct error *trace_format_open(struct trace_format *format, const struct tracefs *tracefs,
					   const struct event *event);
void trace_format_close(struct trace_format *format);

/* Makes the feature sections of a perf.data. Numbers are added with records/encode.h. */
#pragma once

#include "store/perfdata_header.h"

void perfdata_put_string(struct strbuf *out, const char *text);
void perfdata_put_attr(struct strbuf *out, const struct perfdata_event *event);
void perfdata_put_build_id(struct strbuf *out, const struct perfdata_build_id *entry);
void perfdata_put_events(struct strbuf *out, const struct perfdata_header *header);
/* False, with nothing added, if there is no group. */
bool perfdata_put_groups(struct strbuf *out, const struct perfdata_header *header);

/* These fill in `header->features`, from the machine that we run on. */

/* Its names, CPUs, memory and PMUs. `argv` is tally's command line. */
void perfdata_add_machine(struct perfdata_header *header, char **argv);
/* The clock of the records' times, and how it stands to the time of day. */
void perfdata_add_clock(struct perfdata_header *header, clockid_t clock);
/* The formats of the tracepoints among the header's events, if there are any. */
MUST_CHECK struct error *perfdata_add_tracing(struct perfdata_header *header);

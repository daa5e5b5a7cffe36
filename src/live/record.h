/* A run of `record`: it samples a target into one profile that it keeps saved in a file, or into a stream. */
#pragma once

#include "live/record_stream.h"

/* All of it is borrowed. */
struct record_plan {
	struct target *target;
	char **command;
	struct event_list *events;
	struct sampling_options sampling;
	enum engine engine;
	bool off_cpu;
	bool fill_cache;
	u64 delay_ns;
	bool starts_disabled;	   /* -D -1 */
	const char *control;	   /* or NULL */
	struct stream_plan stream; /* but for the next two */
	const char *output;
	char **argv; /* tally's own, for the header */
};

/* Sets *exit_status to the command's, also on failure. */
MUST_CHECK struct error *record_run(const struct record_plan *plan, int *exit_status);

/* A run of `record`: it samples a target into one profile, and keeps that saved in a file. */
#pragma once

#include "collect/sampling.h"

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
	const char *output;
	char **argv; /* tally's own, for the header */
};

/* Sets *exit_status to the command's, also on failure. */
MUST_CHECK struct error *record_run(const struct record_plan *plan, int *exit_status);

/* One `stat`: opens a counter for each round of the command, reads it at intervals or the end, and sums. */
#pragma once

#include "collect/counter.h"

/* Where the counts go. They are borrowed for the call. */
struct stat_output {
	struct error *(*interval)(void *context, const struct counts *counts, u64 timestamp_ns);
	/* `rounds` is how many runs of the command the counts are the mean of. */
	struct error *(*totals)(void *context, const struct counts *counts, int rounds);
	void *context;
};

struct stat_plan {
	struct counter_request request; /* what to count, and how to split it; the run fills in the rest */
	struct target *target;
	enum engine engine;
	char **command;
	const char *control; /* --control */
	int delay_ms;	     /* -1 waits for the command `enable` */
	int timeout_ms;
	int interval_ms, interval_count;
	bool summary; /* totals follow the intervals */
	int rounds;   /* 0 repeats until a signal, with the totals of each round */
	bool sync;
	const char *before_round, *after_round; /* shell commands */
	struct stat_output output;
};

/* *exit_status is the command's, also where it could not be run. */
MUST_CHECK struct error *stat_run(struct stat_plan *plan, int *exit_status);

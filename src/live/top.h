/* A run of `top`: a watch that is read at each refresh, and the samples of the last few refreshes. */
#pragma once

#include "live/watch.h"
#include "model/recent.h"

/* Summed for each screen. An exact window can be stated, where perf's decay cannot. */
enum {
	TOP_REFRESHES_KEPT = 5
};

/* Set the first part, and leave the rest zero. */
struct top {
	struct run run; /* its `target` and `command` */
	struct watch_plan plan;
	u64 period_ns, first_ns; /* between refreshes, and until the first */
	bool zeroes;		 /* keeps only the last refresh; may change at any time */
	/* Gives whether to add the next refresh to `recent`, whose last sum then ends. */
	bool (*wants_samples)(void *context);
	struct error *(*on_samples)(void *context);
	/* It may take the contents of `counts`, which are empty after a `failure`. */
	void (*on_counts)(void *context, enum watch_part part, struct counts *counts,
			  const struct error *failure);
	void *context;

	struct watch *watch;
	struct watch_window *window;
	bool is_cut; /* and not yet taken */
	bool is_counting[WATCH_SAMPLES];
	bool has_gap; /* a refresh was not wanted */
	struct recent recent;
};

/* After run_open(). Returns when the run ends, before its last samples have been taken. */
MUST_CHECK struct error *top_run(struct top *top);
/* Adds them to `recent`. */
MUST_CHECK struct error *top_take_last(struct top *top);
/* The cgroups and the programs cost nothing until they are asked for. */
void top_start_counting(struct top *top, enum watch_part part);
/* Whether the command or the watched tasks ended the run. */
bool top_target_has_ended(const struct top *top);
void top_close(struct top *top);

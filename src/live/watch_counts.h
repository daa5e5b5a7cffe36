/* A watch's counter of cgroups or of BPF programs, which runs on a thread of its own between reads. */
#pragma once

#include "base/loop_thread.h"
#include "live/watch.h"

/* All zero until watch_counts_open(). For one thread at a time. */
struct watch_counts {
	struct event_list default_events;
	struct target target;
	char *cgroups;
	struct prog_request programs;
	struct counter_request request;
	struct counts counts;
	struct counter *counter;
	struct loop loop;
	struct loop_thread thread;
	u64 read_at; /* 0 until it has started */
	u64 own_programs_ns;
	struct counter_losses losses;
};

/* Close it even on failure. */
MUST_CHECK struct error *watch_counts_open(struct watch_counts *part, enum watch_part kind,
					   const struct watch_plan *plan, const struct target *target);
MUST_CHECK struct error *watch_counts_start(struct watch_counts *part);
/* Adds to `out` a row for each owner but tally's own programs, whose time goes to `own_programs_ns`. */
MUST_CHECK struct error *watch_counts_read(struct watch_counts *part, struct counts *out);
/* Lets go of all that it holds in the kernel. Its events stay. */
void watch_counts_stop(struct watch_counts *part);
void watch_counts_close(struct watch_counts *part);

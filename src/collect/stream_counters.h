/*
 * The values that :S reads with each sample. A reader takes the difference between one value and the last
 * with the same id. That goes wrong for an inherited counter, whose values are each thread's own under one
 * id, and in a file that starts in mid-run. So a stream holds sums of the differences, for each event and
 * CPU.
 */
#pragma once

#include "event/event.h"
#include "records/record.h"

/* All zero, but for the first two. */
struct stream_counters {
	const struct event_list *events;
	bool by_thread; /* the counters are inherited */

	struct map last; /* by thread, or under 0: a map from the kernel's id to its last value */
	struct map sums; /* by the stream's id */
};

/* `values` is where the sample's `read` is in a copy of it. */
void stream_counters_rewrite(struct stream_counters *counters, const struct record *sample, void *values);
void stream_counters_end_thread(struct stream_counters *counters, s32 tid);
/* The sums start from 0 again. */
void stream_counters_restart(struct stream_counters *counters);
void stream_counters_free(struct stream_counters *counters);

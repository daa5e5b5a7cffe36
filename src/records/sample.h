/* Turns a PERF_RECORD_SAMPLE into a row of a batch: splits its call chain, and unwinds its copied stack. */
#pragma once

#include "records/batch.h"
#include "sym/unwind.h"

/* As in a batch_sample. It is large, so do not clear it. */
struct sample_stacks {
	struct unwind_stack kernel, user;
	enum cpumode foreign_mode;
	const char *unfinished;
	bool has_return_addresses; /* the user callers were recorded so, and 1 was taken from each */
};

/* Finds its stacks, starts them at its address, and counts it. */
void sample_add(struct batch *batch, struct machine *machine, const struct record *record);

void sample_clear_stacks(const struct record *record, struct sample_stacks *out);
/* The stacks as recorded, in the process as it was at `time`. Both are empty without a call chain. */
void sample_find_stacks(struct machine *machine, const struct record *record, u64 time,
			struct sample_stacks *out);
/* Makes the sample's address the leaf: for a precise event, it is better than where the interrupt came. */
void sample_start_at_ip(const struct record *record, struct sample_stacks *stacks);
/* It borrows `stacks`. */
struct batch_sample sample_describe(const struct record *record, u64 time,
				    const struct sample_stacks *stacks);

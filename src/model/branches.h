/* The taken branches of a profile (`profile->branches`), and the straight runs of code between them. */
#pragma once

#include "model/profile.h"

/*
 * A run of code from the target of one taken branch to the next taken branch, which is its last instruction.
 */
struct branch_block {
	u32 start, end; /* frames in one file; start's offset is at most end's */
	u64 runs;
	u64 mispredicted; /* runs whose last branch was */
	u64 timed_runs;	  /* those for which the CPU gave cycles... */
	u64 cycles;	  /* ...and their sum */
};

typedef VEC(struct branch_block) branch_blocks;

/* Adds `branch->count` to the branch that is otherwise the same. */
void branches_add(struct profile *profile, const struct profile_branch *branch);
/* `visit` may change the branch, and returns whether to keep it. */
void branches_keep(struct profile *profile, bool (*visit)(struct profile_branch *, void *), void *context);
/*
 * Appends the event's blocks, summed over all tasks, in no useful order. They overlap where code has several
 * ways in.
 */
void branches_blocks(const struct profile *profile, u32 event, branch_blocks *out);

/* The labels that branches_to_rows() adds, all numbers. */
#define BRANCH_FROM_LABEL "branch_from" /* a frame */
#define BRANCH_CYCLES_LABEL "branch_cycles"
#define BRANCH_FLAGS_LABEL "branch_flags"

/* Those that it adds only on request, since each makes more rows. */
struct branch_labels {
	bool from, cycles;
	bool by_function; /* one frame may stand for all those of its function */
	bool weight;	  /* WEIGHT_LABEL: the cycles, or 1 */
};

/*
 * Makes the branches the profile's rows, in place of its samples: each is one sample with a period of 1, and
 * a stack of the target on top of the source.
 */
void branches_to_rows(struct profile *profile, struct branch_labels wanted);

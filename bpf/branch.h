/* What the sampling program and collect/sample_bpf_branches.c share. Include it after bpf/sample.h. */
#pragma once

enum {
	BRANCH_DEPTH = 64,		   /* Arm's BRBE keeps the most; Intel's LBR has 32 */
	BRANCH_KEPT_FLAGS = (1 << 20) - 1, /* of a perf_branch_entry: the four flags, and the cycles */
};

/* A perf_branch_entry, and then the target of the one before it, or 0. */
struct new_branch {
	u64 from, to, flags;
	u64 start;
};

/*
 * MESSAGE_BRANCHES: the branches of one sample that have no row yet, and are not counted in the rows that
 * they then get. Its `period` is their number, and its `key` stands for the task.
 */
struct branch_message {
	struct sample_message message;
	struct new_branch branches[BRANCH_DEPTH];
};

UNWIND_INLINE u64 branch_key(u64 task, const struct new_branch *branch)
{
	u64 key = sample_mix(sample_mix(task, branch->from), branch->to);

	return (sample_mix(sample_mix(key, branch->flags), branch->start) | WAIT_STATE_COUNT) &
	       -WAIT_STATE_COUNT;
}

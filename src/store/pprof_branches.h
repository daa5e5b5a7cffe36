/*
 * In a pprof file a branch is a sample whose values are all 0, so that other tools leave it out. Its
 * locations are the target, the source and, if known, the start of the block; these labels have the rest.
 */
#pragma once

#include "model/profile.h"

enum pprof_branch_label {
	PPROF_BRANCH_COUNT,
	PPROF_BRANCH_EVENT,
	PPROF_BRANCH_CYCLES,
	PPROF_BRANCH_FLAGS,
	PPROF_BRANCH_LABELS
};

extern const char *const pprof_branch_keys[PPROF_BRANCH_LABELS];

/* Adds the sample as a branch, if it is one. Its last labels are then those above, in that order. */
bool pprof_take_branch(struct profile *profile, const u32 *frames, size_t depth, struct label *labels,
		       size_t label_count);

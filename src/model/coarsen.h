/* Forgets what a reader will not show, so that the sum of many profiles has fewer rows. */
#pragma once

#include "model/filter.h"

enum code_detail {
	CODE_BY_ADDRESS,
	CODE_BY_LEAF_ADDRESS, /* callers are known only by function */
	CODE_BY_FUNCTION,     /* by name, so that the builds of a program, and a kernel's boots, add up */
};

/* All zero, but for the filter, keeps everything. */
struct coarsening {
	enum code_detail code;
	bool no_callers;
	bool no_tasks; /* the labels pid and tid, unless the filter needs them */
	/*
	 * Borrowed. Rows whose labels it refuses lose their stacks. They stay, since shares are of the whole.
	 */
	const struct filter *filter;
};

/* It leaves twins among frames, stacks and rows, so the profile is then fit only for profile_merge(). */
void coarsen(struct profile *profile, struct coarsening how);

/* Follows a profile from stack to stack, at the cost of only the frames in which they differ. */
#pragma once

#include "model/profile.h"

struct path_step {
	u32 stack;
	u32 note; /* the user's */
};

/* All zero is at the empty stack. */
struct stack_path {
	VEC(struct path_step) steps; /* outermost first */
	VEC(u32) missing;	     /* innermost first */
};

/* How many steps `stack` shares with the path. Leaves the rest of `stack` in `missing`. */
static inline size_t stack_path_compare(struct stack_path *path, const struct profile *profile, u32 stack)
{
	size_t shared = path->steps.count;

	path->missing.count = 0;
	/* A stack's number is above its callers', so the higher of the two cannot be shared. */
	while (stack) {
		if (shared && path->steps.items[shared - 1].stack == stack)
			return shared;
		if (shared && path->steps.items[shared - 1].stack > stack) {
			shared--;
		} else {
			vec_push(&path->missing, stack);
			stack = profile->stacks.items[stack].callers;
		}
	}
	return 0;
}

static inline void stack_path_free(struct stack_path *path)
{
	vec_free(&path->steps);
	vec_free(&path->missing);
}

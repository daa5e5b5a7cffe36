/*
 * A bound on the work that one file can cause. A profiled process writes its own tables, and limits on their
 * sizes alone would not do: entries can overlap, share one long name, or lie in a sparse file.
 *
 * A step is about an entry visited, EFFORT_BYTES_A_STEP bytes read or one byte kept. Every function accepts
 * NULL, for no bound.
 */
#pragma once

#include <string.h>

#include "base/intern.h"

enum {
	EFFORT_STEPS = 128 << 20, /* a few seconds at most */
	EFFORT_STEPS_A_PLACE = 4096,
	EFFORT_BYTES_A_STEP = 128,
};

struct effort {
	u64 left; /* 0 once it has run out */
};

static inline struct effort effort_for(size_t places)
{
	return (struct effort){ EFFORT_STEPS + (u64)places * EFFORT_STEPS_A_PLACE };
}

/* False from the first time that too little is left. */
static inline bool effort_spend(struct effort *effort, u64 steps)
{
	if (effort)
		effort->left -= MIN(steps, effort->left);
	return !effort || effort->left;
}

static inline bool effort_has_run_out(const struct effort *effort)
{
	return effort && !effort->left;
}

/* The table's copy of `text`. */
static inline const char *effort_keep(struct effort *effort, struct intern *strings, const char *text)
{
	size_t before = strings->keys.count, length = strlen(text);
	u32 number = intern_bytes(strings, text, length);

	effort_spend(effort, number == before ? length : length / EFFORT_BYTES_A_STEP);
	return intern_text(strings, number);
}

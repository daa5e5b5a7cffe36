/*
 * The sum of the last few profiles of a series. Their names and stacks are kept once, and each has only its
 * rows, so adding one costs no more than its own size.
 */
#pragma once

#include "model/profile.h"

/* All zero is an empty one. */
struct recent {
	struct profile *names;
	VEC(struct profile) parts; /* the oldest first; only their rows, branches, events and times are set */
	size_t live_bytes;	   /* of `names`, when it last held nothing unused */
};

/* First drops all but the `kept` latest. */
void recent_add(struct recent *recent, const struct profile *profile, size_t kept);
/*
 * Borrowed until the next call of either. Its rows may repeat a key. The caller may rewrite those, and add to
 * the rest. There must be a part.
 */
struct profile *recent_sum(struct recent *recent);
void recent_free(struct recent *recent);

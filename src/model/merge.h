/* Adds one profile to another. */
#pragma once

#include "model/profile.h"

/*
 * Adds the rows, branches and books of `from` to those of the events with the same names, which it adds if
 * need be. Only the frames that the rows use are copied. The durations add up, the earlier start stands, and
 * `into` gets the facts of the header that it lacks.
 */
void profile_merge(struct profile *into, const struct profile *from);

/* The LABEL_UNFINISHED of a row that profile_merge_within() has cut short. */
#define MERGE_FULL "profile full"

/*
 * The same, but `into` stays within about `limit` bytes, and its totals exact. From three quarters of that
 * on, a row keeps only its leaf, command and cgroup, and branches are left out. At the limit it keeps none.
 */
void profile_merge_within(struct profile *into, const struct profile *from, size_t limit);
/* About how much memory it takes. */
size_t profile_bytes(const struct profile *profile);

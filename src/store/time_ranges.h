/* The value of --time: which parts of a recording to read. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct time_range {
	u64 first, last;
};

/* An empty one holds every time. */
typedef VEC(struct time_range) time_ranges;

/*
 * Reads "START,STOP" in seconds, of which either may be left out and several may follow after spaces; or
 * percentages of `whole`, as in "10%/2" (the second tenth) and "0%-10%,30%-40%". `whole` is zero if unknown.
 */
MUST_CHECK struct error *time_ranges_parse(const char *text, struct time_range whole, time_ranges *out);

static inline bool time_ranges_hold(const time_ranges *ranges, u64 time)
{
	vec_for_each(range, ranges)
		if (range->first <= time && time <= range->last)
			return true;
	return !ranges->count;
}

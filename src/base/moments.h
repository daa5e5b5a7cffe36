/* A running mean with its spread, by Welford's method, which stays precise for large values that lie close
 * together. */
#pragma once

#include <math.h>

#include "base/util.h"

/* All zero has seen nothing. */
struct moments {
	double mean;
	double squares; /* of the distances from the mean */
	u64 seen;
};

static inline void moments_add(struct moments *moments, double value)
{
	double distance = value - moments->mean;

	moments->mean += distance / (double)++moments->seen;
	moments->squares += distance * (value - moments->mean);
}

/* The standard error of the mean as a share of the mean, which is what perf prints after "+-". */
static inline double moments_spread(const struct moments *moments)
{
	double seen = (double)moments->seen;

	return seen < 2 || moments->mean <= 0 ? 0
					      : sqrt(moments->squares / (seen - 1) / seen) / moments->mean;
}

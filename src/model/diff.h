/* Compares two profiles by container and function. */
#pragma once

#include "base/error.h"
#include "model/flame.h"

enum {
	DIFF_BEFORE,
	DIFF_AFTER,
	DIFF_SIDES
};

/* A change of fewer standard errors than this is noise. At 3, chance passes for one function in 400. */
#define DIFF_NOISE_LIMIT 3

struct diff_amounts {
	u64 samples[DIFF_SIDES];
	u64 period[DIFF_SIDES];
};

struct diff_side {
	/* Given, and borrowed. */
	const char *path;
	const struct profile *profile;
	double units;	    /* of work, by which its values are divided; 0 for none */
	bool by_the_second; /* the units are its seconds */

	u32 event;
	double scale;	/* a period times this is a value */
	bool estimated; /* its CPU time comes from the sampling rate, since the event is no clock */
	bool sampled;	/* else its values are exact */
};

struct diff_change {
	double value[DIFF_SIDES];
	double share[DIFF_SIDES]; /* in percent */
	double delta;
	bool is_noise;
};

struct diff_row {
	u32 container; /* strings of the flame */
	u32 function;
	struct diff_amounts amounts;
	struct diff_change change;
};

/* Set the given part of `sides`, and leave the rest zero. */
struct diff {
	struct diff_side sides[DIFF_SIDES];
	const char *unit;   /* of values: "nanoseconds", "count", "bytes" */
	struct flame flame; /* with a series for each side */
	struct diff_amounts total;
	VEC(struct diff_row) rows;
};

/* Matches the stacks of the named event, or if that is NULL, of the first that both sides have. */
MUST_CHECK struct error *diff_match(struct diff *diff, const char *event);
/*
 * Fills in `rows`: real changes first, the largest first. With `children`, a function includes its callees.
 */
void diff_add_rows(struct diff *diff, bool children);
struct diff_change diff_change_of(const struct diff *diff, const struct diff_amounts *amounts);
void diff_free(struct diff *diff);
#define AUTO_DIFF AUTO_VALUE(diff_free)

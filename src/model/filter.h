/* Chooses the part of a profile to report. */
#pragma once

#include "model/profile.h"

/* A row must match one item of each list that is not empty. */
struct filter {
	strvec comms, pids, tids, cpus, cgroups, containers; /* a cgroup includes those below it */
	strvec files, symbols;
};

bool filter_is_set(const struct filter *filter);
/* Removes the rows whose labels do not match. */
void filter_rows_by_labels(const struct filter *filter, struct profile *profile);
/* Removes the rows whose running function, which may be an inlined one, does not match. */
void filter_rows_by_leaf(const struct filter *filter, struct profile *profile);
/* For annotation: inlined code goes by the function that holds it, and a branch by its source. */
void filter_rows_and_blocks(const struct filter *filter, struct profile *profile);
bool filter_takes_labels(const struct filter *filter, const struct profile *profile, u32 labels);
bool filter_takes_frame(const struct filter *filter, const struct profile *profile, u32 frame);
void filter_free(struct filter *filter);

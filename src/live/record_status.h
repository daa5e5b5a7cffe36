/* What a recording says about itself: the header in its file, its live line and its last lines. */
#pragma once

#include "model/profile.h"

/* Adds the facts of `report --header`. `argv` is tally's command line. */
void record_status_describe(struct profile *profile, char **argv, const char *engine);
/* Adds the fact that records of tasks and mappings were lost, if any were. */
void record_status_lost_side_band(struct profile *profile, u64 records);
/* As in "4012 samples, 99.8% whole stacks, 12 lost (12 ring buffer full)". */
void record_status_totals(const struct profile *profile, struct strbuf *out);
/* Notes the books of each event that has lost samples, and what to do about it. */
void record_status_explain_losses(const struct profile *profile);
void record_status_size(size_t bytes, struct strbuf *out);

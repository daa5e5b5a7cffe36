/* What a report's rows count: samples, the branches that came with them, or the latency of accesses. */
#pragma once

#include "model/coarsen.h"
#include "model/report_layout.h"

/* The default sort keys of a style's mode, or NULL for a report of plain samples. */
const char *report_mode_keys(const struct report_style *style);
/* Appends the names of the keys that the style gives or its mode implies. */
void report_mode_key_names(const struct report_style *style, strvec *out);
/*
 * Settles `style->branches`, and gives the profile the rows of the mode. As in perf, a table shows branches
 * by default if there are any.
 */
MUST_CHECK struct error *report_mode_apply(struct report_style *style, struct profile *profile,
					   bool for_text);
/* What a text report in this style can do without. */
struct coarsening report_mode_coarsening(const struct report_style *style);

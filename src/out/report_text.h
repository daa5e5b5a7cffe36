/* A profile as the text of `perf report --stdio`. */
#pragma once

#include "out/report_layout.h"

/* What must be added to a profile before it is written. */
struct report_needs {
	bool lines;
	bool parents;
};

/* Checks the style's keys against the profile. */
MUST_CHECK struct error *report_text_check(const struct profile *profile, const struct report_style *style,
					   struct report_needs *needs);
/* Stops early once `out` has an error, which the caller checks. */
MUST_CHECK struct error *report_text_write(const struct profile *profile, const struct report_style *style,
					   FILE *out);

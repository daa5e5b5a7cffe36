/* A profile as the text of `perf report --stdio`. */
#pragma once

#include "model/report_layout.h"

/* Stops early once `out` has an error, which the caller checks. */
MUST_CHECK struct error *report_text_write(const struct profile *profile, const struct report_style *style,
					   FILE *out);

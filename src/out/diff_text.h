/* A comparison of two profiles as a table, for people or as CSV. */
#pragma once

#include "model/diff.h"

struct diff_style {
	const char *separator; /* CSV, with values in the event's own unit */
	double percent_limit;  /* leaves out a row whose share is below this on both sides */
	bool quiet;	       /* only the rows */
};

/* The caller checks `out` for errors. */
void diff_text_write(const struct diff *diff, const struct diff_style *style, FILE *out);

/* The table of `tally progs`: a row for each BPF program, costliest first, as text, CSV or JSON. */
#pragma once

#include "live/prog_survey.h"

struct prog_table_style {
	const char *separator; /* -x: CSV */
	bool json;
	bool histogram;
	int lines, width; /* text is cut to fit these, unless they are 0 */
};

/* The first two events of the counts. */
enum {
	PROG_TABLE_RUNS,
	PROG_TABLE_TIME,
	PROG_TABLE_OWN_EVENTS,
};

struct prog_table {
	const struct prog_table_style *style;
	const struct counts *counts;
	const struct prog_survey *survey;
	u64 timestamp_ns; /* the end of the interval, or 0 for a single table */
	bool is_first;	  /* CSV has its header only once */
};

void prog_table_add(const struct prog_table *table, struct strbuf *out);

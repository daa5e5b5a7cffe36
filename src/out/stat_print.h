/* Prints counts as `perf stat` does, in text, CSV or JSON, and as tally's table of cgroups. */
#pragma once

#include "event/metric_plan.h"
#include "model/counts.h"

struct stat_style {
	const char *separator; /* -x: CSV */
	bool json;	       /* -j */
	bool big_numbers;      /* -B: in text, group digits */
	bool no_scale;	       /* show raw counts under multiplexing */
	bool intervals;	       /* -I */
	bool no_csv_summary;   /* no "summary" column on the totals that follow intervals */
	bool per_cgroup;       /* --per-cgroup: one row a cgroup, busiest first, with its starvation */
	bool cgroup_per_event; /* -G: lines follow the order of the events, not of the cgroups */
	bool skip_zero_counts; /* as perf does for --per-thread -a */
	bool launched;	       /* the text footer has the command's user and system time */
	bool programs;	       /* -b */
	bool histogram;	       /* --histogram */
	bool metric_only;      /* one row an owner, with a column for each metric */
	const struct metric_plan *metrics; /* those that were asked for, or NULL */
	bool verbose;	     /* in text, programs' counts also show with the cost of the measuring left in */
	int runs;	     /* -r; above 1, values are means and have a spread */
	const char *subject; /* what follows "Performance counter stats for ", with its quotes */
};

struct stat_printer;

/* `style`, `events` and `out` are borrowed. Events may still change until the first print. */
struct stat_printer *stat_printer_new(const struct stat_style *style, const struct event_list *events,
				      FILE *out);
/* One interval, which ended `timestamp_ns` after the start. Flushes. */
MUST_CHECK struct error *stat_print_interval(struct stat_printer *printer, const struct counts *counts,
					     u64 timestamp_ns);
/* A whole run, or the summary after intervals, with the text form's header and footer. Flushes. */
MUST_CHECK struct error *stat_print_totals(struct stat_printer *printer, const struct counts *counts);
void stat_printer_free(struct stat_printer *printer);
DEFINE_AUTO(struct stat_printer, stat_printer_free)

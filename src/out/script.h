/* A recording as the lines of `perf script`, or as JSON with one object a line. */
#pragma once

#include "model/filter.h"
#include "out/script_fields.h"
#include "store/replay.h"

enum script_clock {
	SCRIPT_RECORDED_TIME,
	SCRIPT_TIME_SINCE_FIRST,
	SCRIPT_TIME_SINCE_LAST,
};

/* The records besides samples that can be shown. */
enum script_show {
	SHOW_TASKS,
	SHOW_MMAPS,
	SHOW_SWITCHES,
	SHOW_NAMESPACES,
	SHOW_CGROUPS,
	SHOW_LOSSES,
	SHOW_BPF,
	SHOW_TEXT_POKES,
	SHOW_ROUNDS,
	SHOW_COUNT
};

/* All zero is the default. */
struct script_style {
	struct script_fields fields;
	struct filter filter;
	struct replay_options replay;
	enum script_clock clock;
	int max_stack;
	bool json, nanoseconds, inlines, hide_chains, no_demangle;
	bool shows[SHOW_COUNT];
};

/* One entry a sample, in order of time. From a pipe, they are written as they arrive. */
MUST_CHECK struct error *script_write_stream(struct perfdata *file, const struct script_style *style,
					     FILE *out);
/* For a file of `stat record`. */
MUST_CHECK struct error *script_write_counts(struct perfdata *file, FILE *out);
/* One entry a row, with the sum of its periods. It filters the profile, and may add source lines to it. */
MUST_CHECK struct error *script_write_rows(struct profile *profile, const struct script_style *style,
					   FILE *out);

/*
 * `stat record` and `stat report`: a file on the way to the output. It has each CPU's counts, so that the
 * view can be chosen later.
 */
#pragma once

#include "live/stat.h"
#include "store/counts_file.h"

/* stat_run(), which also writes the file. `argv` is tally's command line. */
MUST_CHECK struct error *stat_record(struct stat_plan *plan, const char *path, char **argv, int *exit_status);

struct stat_view {
	int place; /* an enum place_kind, or -1 for the recording's own */
	int cache_level;
	bool summary;
};

/* Gives `output` each round of the file. `reader` is new; its events and plan are known by the first call. */
MUST_CHECK struct error *stat_replay(struct counts_reader *reader, struct stat_view view,
				     const struct stat_output *output);

/* The finished files of --switch-output, each named after the time at which it ended. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* All zero, but for `keep`. */
struct record_series {
	size_t keep; /* the oldest file goes when there are more; 0 keeps all */
	strvec kept;
	u64 last_stamp;
};

/* Moves the file to PATH.YYYYmmddHHMMSScc, as perf does, and says so. */
MUST_CHECK struct error *record_series_add(struct record_series *series, const char *path);
void record_series_free(struct record_series *series);

/* Opens a recording of either kind, which it tells apart by content. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

#define DEFAULT_RECORDING "tally.data"

/* What to read when the user names nothing: tally.data, else perf.data if that exists. */
const char *load_default_path(void);
/*
 * "-" is standard input. As in perf, a file that belongs to neither this user nor root is refused unless
 * `force` is set. Errors name the file.
 */
MUST_CHECK struct error *load_profile(const char *path, bool force, struct profile **out);

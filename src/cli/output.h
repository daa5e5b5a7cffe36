/* Where a command that reads recordings writes. */
#pragma once

#include "cli/options.h"

/*
 * Sends standard output to `path`, or with NULL or "-" to the pager. `inputs`, which ends with NULL, names
 * the recordings that must not be overwritten.
 */
MUST_CHECK struct error *output_open(struct invocation *call, const char *path, const char *const *inputs);
/* That check alone, for a command that opens its output itself. */
MUST_CHECK struct error *output_check_spares(const char *path, const char *input);

/* The options that ask for CSV. */
#pragma once

#include "cli/options.h"

/* -x, for OPT_INCLUDE on a `const char *`. */
extern const struct option separator_option_rows[];
/* Its callback, for a command that gives it another letter. */
struct error *csv_parse_separator(void *field, const char *value, bool negated);
/* Refuses -x together with -j. */
MUST_CHECK struct error *csv_check_json(const char *separator, bool json);

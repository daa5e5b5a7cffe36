/* Regular expressions that people type. */
#pragma once

#include <regex.h>

#include "base/error.h"

/* `flags` are regcomp()'s. It only tells whether a text matches. After a success, regfree() it. */
MUST_CHECK struct error *pattern_compile(const char *pattern, int flags, regex_t *out);

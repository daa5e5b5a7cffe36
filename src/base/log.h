/* Messages on standard error. Each gets "tally: " and a newline, and its control characters are made
 * harmless. */
#pragma once

#include "base/util.h"

enum log_level {
	LOG_ERROR = -1, /* all that -q leaves */
	LOG_NOTE = 0,	/* a fallback, a loss or a hint */
	LOG_VERBOSE,	/* -v */
	LOG_DEBUG,	/* -vv */
};

extern int log_level;

/* For a program that stays: from now on lines start like "[2020-12-03 18:25:31.822152] ", in local time. */
void log_use_timestamps(void);
PRINTF_LIKE(2, 3) void log_at(enum log_level level, const char *format, ...);

#define log_note(...) log_at(LOG_NOTE, __VA_ARGS__)
#define log_verbose(...) log_at(LOG_VERBOSE, __VA_ARGS__)
#define log_debug(...) log_at(LOG_DEBUG, __VA_ARGS__)

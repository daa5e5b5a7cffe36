/* The options that name a history, and a window of time in it. */
#pragma once

#include "cli/options.h"
#include "store/history_reader.h"
#include "store/load.h"

/* --base, --history-size and --history-age, for a struct history_plan. */
extern const struct option history_plan_options[];

/* As typed. */
struct history_options {
	const char *base, *since, *until;
};

/* --since, --until and --base. */
extern const struct option history_option_rows[];

static inline bool history_is_asked(const struct history_options *options)
{
	return options->base || options->since || options->until;
}

/* By default the window starts at 0 and ends now. */
MUST_CHECK struct error *history_window_parse(const struct history_options *options, u64 now,
					      struct time_window *out);
/*
 * The window to compare with another, which is *window and whose files have `span`. By default it is as long
 * as that span, and ends where that starts.
 */
MUST_CHECK struct error *history_baseline_parse(const struct history_options *options, u64 now,
						struct time_window span, struct time_window *window);
/*
 * Opens what a reader was asked for: the window, with the rest of `query`; else the recording `input`; else
 * the default one. *name is what to call it, for the caller to free.
 */
MUST_CHECK struct error *history_options_load(const struct history_options *options, const char *input,
					      struct history_query query, struct stored *out, char **name);

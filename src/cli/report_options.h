/* The options that choose what a report shows, and how: those of any command that reports on a profile. */
#pragma once

#include "cli/options.h"
#include "model/report_layout.h"
#include "sym/profile_lookup.h"

struct report_options {
	struct report_style style;
	struct lookup_options lookup;
	enum choice inlines; /* by default, those that the file holds are shown */
	bool no_demangle;
	bool asked_for_chains;
	bool exclude_other;
	const char *parent, *ignore_callees; /* regular expressions, or NULL */
};

#define REPORT_OPTIONS_DEFAULT                \
	{                                     \
		.style.chains.threshold = 0.5 \
	}

extern const struct option report_option_rows[];
/* Those of them that `top` has too, under the same letters. */
extern const struct option report_table_rows[];
/* The callback for an enum choice. */
struct error *report_parse_choice(void *field, const char *value, bool negated);

/* Filters, names and rewrites the profile as the options ask, for the text report or for another form. */
MUST_CHECK struct error *report_options_apply(struct report_options *options, struct profile *profile,
					      bool for_text);
/*
 * As for text. If that changes what the rows are, *sampled gets a copy with the samples as they were taken.
 */
MUST_CHECK struct error *report_options_apply_to_browse(struct report_options *options,
							struct profile *profile, struct profile **sampled);
void report_options_free(struct report_options *options);

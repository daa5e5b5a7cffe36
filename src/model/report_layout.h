/* Settles, by perf's rules, which columns a report has and how its entries are told apart and ordered. */
#pragma once

#include "model/chain_style.h"
#include "model/filter.h"
#include "model/sort_key.h"

/* For what is on by default in some reports only. */
enum choice {
	CHOICE_DEFAULT,
	CHOICE_ON,
	CHOICE_OFF,
};

struct report_style {
	const char *sort, *fields; /* lists of keys, or NULL. One that starts with + adds to the default. */
	const char *default_sort;  /* for plain samples, or NULL */
	const char *separator;	   /* or NULL */
	enum choice children;
	enum choice group;    /* on puts all events side by side; the default, those recorded as a group */
	enum choice branches; /* this and the next: see model/report_mode.h */
	bool memory;
	bool renames; /* frames are still to be looked up by address */
	bool show_samples, show_period;
	bool show_parent; /* adds that key */
	bool relative;	  /* shares are of what the filter leaves */
	bool quiet;
	double percent_limit;
	int entry_limit; /* in text; 0 for none */
	struct chain_style chains;
	struct filter filter;
};

struct report_layout {
	sort_keys keys;	   /* in the order in which they sort */
	sort_keys columns; /* the same, in the order in which they are shown */
	bool children;
	bool by_thread; /* see model/waits.h */
};

/* Whether the lists of keys and fields at most add to the default. */
bool report_layout_has_default_keys(const struct report_style *style);
/* `out` starts zeroed. Free it even after an error. */
MUST_CHECK struct error *report_layout_of(const struct report_style *style, const struct profile *profile,
					  u32 event, struct report_layout *out);
/* An error unless the samples have their CPU. */
MUST_CHECK struct error *report_layout_check_cpus(const struct profile *profile);
void report_layout_free(struct report_layout *layout);

/* What must be added to a profile before it is written. */
struct report_needs {
	bool lines;
	bool parents;
};

/* Checks the style's keys against the profile. */
MUST_CHECK struct error *report_layout_check(const struct profile *profile, const struct report_style *style,
					     struct report_needs *needs);

/* Named events and metrics for one model of CPU: those of pmu-events/, and a vendor's. */
#pragma once

#include "base/intern.h"
#include "event/table_json.h"

struct table_event {
	const char *name; /* in lower case */
	const char *pmu;  /* a PMU or a family of them; NULL for any core PMU */
	const char *topic;
	const char *description, *long_description; /* or NULL */
	char *terms;
	double scale;
	const char *unit;
	bool deprecated;
	size_t order; /* as added */
};

struct metric_definition {
	const char *name;
	const char *groups; /* separated by semicolons */
	const char *expression;
	double scale; /* the expression's value times this is in `unit` */
	const char *unit;
	const char *description, *long_description; /* or NULL */
	const char *pmu; /* on a hybrid CPU, the kind of core that it is for, or NULL */
	bool ungrouped;	 /* its events cannot be on the PMU together */
};

/* All zero is an empty one. Of two entries with the same name and PMU, the first to be added holds. */
struct tables {
	bool hybrid; /* set by the caller: else what is for cpu_core is for any core, and cpu_atom's is left
			out */
	bool only_metrics; /* set by the caller: files of events alone, which are most of the text, are not
			      parsed */
	VEC(struct table_event) events; /* by name, after tables_sort() */
	VEC(struct metric_definition) metrics;
	table_records standard; /* what ArchStdEvent refers to */
	strvec files;		/* the text that the entries point into */
	struct intern words;
	const char *last_unit, *last_pmu;
};

/* Where a table's entries belong, unless they say so themselves. */
struct table_origin {
	const char *topic;
	const char *pmu;  /* or NULL */
	bool is_standard; /* they count only where another table refers to them */
};

/* Adds a table in perf's JSON schema. Takes `json`. */
MUST_CHECK struct error *tables_add(struct tables *tables, char *json, struct table_origin origin);
/* Replaces any of that name. Copies the name and the expression. */
void tables_add_own_metric(struct tables *tables, const char *name, const char *expression);
void tables_sort(struct tables *tables);
void tables_free(struct tables *tables);

/* The first event of this name, in any case, or NULL. The others follow it. */
const struct table_event *tables_find_event(const struct tables *tables, const char *name);
/* The metric of exactly this name, for that kind of core or for any, or NULL. */
const struct metric_definition *tables_find_metric(const struct tables *tables, const char *name,
						   const char *pmu);
bool metric_in_group(const struct metric_definition *metric, const char *group);

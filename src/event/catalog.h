/* The events and metrics that this machine has, for `tally list`. */
#pragma once

#include "event/resolve.h"

/* perf's fields. Only `name` and `type` are never NULL. A metric has an entry for each of its groups. */
struct catalog_entry {
	char *name;
	char *alias;
	char *pmu;
	const char *topic;
	const char *type; /* such as "Software event" */
	char *scale_unit;
	char *encoding;
	const char *description, *long_description;
	const struct metric_definition *metric; /* of a metric, whose group is the topic */
	bool is_group;				/* of metrics */
	bool is_deprecated;
	bool is_template; /* shows how to write events, and is none itself */
};

struct catalog {
	/* Set by the caller. */
	bool (*opens)(const char *event); /* hardware and cache events are listed only if they do */
	const char *pmu_glob;		  /* only the events of these PMUs, or NULL */
	bool encodings;			  /* of tracepoints too, which takes a file for each */
	bool each_instance;		  /* uncore_imc_0 and uncore_imc_1, not uncore_imc */
	bool deprecated;		  /* list those too */

	struct resolver machine;
	struct intern groups;
	VEC(struct catalog_entry) entries;
	struct error *no_tracepoints; /* why they were left out, or NULL */
};

/*
 * Takes what each word selects: a category such as "hw", or the names that hold a glob. No word selects all.
 */
MUST_CHECK struct error *catalog_fill(struct catalog *catalog, char *const *words);
void catalog_free(struct catalog *catalog);

/* The metrics of pmu-events/, as they are compiled in. */
#pragma once

#include "base/util.h"

struct metric_definition {
	const char *name;
	const char *groups; /* separated by semicolons */
	const char *expression;
	double scale; /* the expression's value times this is in `unit` */
	const char *unit;
};

struct metric_table {
	const struct metric_definition *items;
	size_t count;
};

/* Those that hold on any machine. */
extern const struct metric_table common_metrics;

bool metric_in_group(const struct metric_definition *metric, const char *group);

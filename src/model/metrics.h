/*
 * Derived figures: the expressions of pmu-events/, bound once to a list of events, and then evaluated over
 * one row at a time, so that two owners' values cannot mix.
 */
#pragma once

#include "event/expr.h"
#include "event/metric_table.h"
#include "model/counts.h"

/* Where one of an expression's names gets its value. */
struct metric_input {
	bool is_duration;
	bool is_runs; /* a BPF program's, which are known though they are not among the events */
	double scale;
	VEC(size_t) events; /* the first that a row has measured is used: under -G each row has its own */
};

struct metric {
	const struct metric_definition *definition;
	size_t event; /* the one beside which it is shown */
	int decimals;
	struct expr *expr;	     /* borrowed */
	struct metric_input *inputs; /* one for each of the expression's names */
};

struct metrics {
	VEC(struct metric) list; /* ordered by event */
	VEC(struct expr *) expressions;
	bool of_programs; /* the rows will be BPF programs' */
	bool unscaled;	  /* use raw counts under multiplexing */
};

/*
 * Adds the figures that `stat` shows unasked. Each goes beside the first event that its expression names, and
 * pairs that only with events of the same modifiers, group and PMU.
 */
MUST_CHECK struct error *metrics_add_defaults(struct metrics *metrics, const struct event_list *events);
void metrics_free(struct metrics *metrics);

/* In the definition's unit. False if the row lacks a value that it needs, or if a divisor is 0. */
bool metrics_evaluate(const struct metrics *metrics, const struct metric *metric, const struct counts *counts,
		      const struct counts_row *row, double *value);

/*
 * Derived figures: the expressions of pmu-events/, bound once to a list of events, and then evaluated over
 * one row at a time, so that two owners' values cannot mix.
 */
#pragma once

#include "event/metric_plan.h"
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
	size_t event;			      /* the one beside which it is shown */
	const struct planned_metric *planned; /* if it was asked for; else the rest is set */
	int decimals;
	struct expr *expr;	     /* borrowed */
	struct metric_input *inputs; /* one for each of the expression's names */
};

struct metrics {
	VEC(struct metric) list; /* those shown unasked, by event, and then those of the plan */
	struct tables defaults;
	VEC(struct expr *) expressions;
	bool of_programs; /* the rows will be BPF programs' */
	bool unscaled;	  /* use raw counts under multiplexing */
};

/*
 * Adds the metrics of `plan`, which may be NULL, and the figures that `stat` shows unasked. Each of those
 * goes beside the first event that its expression names, and pairs that only with events of the same
 * modifiers, group and PMU.
 */
MUST_CHECK struct error *metrics_add(struct metrics *metrics, const struct event_list *events,
				     const struct metric_plan *plan);
void metrics_free(struct metrics *metrics);

/* In the definition's unit. False if the row lacks a value that it needs, or if a divisor is 0. */
bool metrics_evaluate(const struct metrics *metrics, const struct metric *metric, const struct counts *counts,
		      const struct counts_row *row, double *value);
/* How many to show a person. A metric that was asked for gets at least three digits. */
int metric_decimals(const struct metric *metric, double value);

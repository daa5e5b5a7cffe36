/* The metrics that a run was asked for, bound to the events that it must count for them. */
#pragma once

#include "event/expr.h"
#include "event/literal.h"
#include "event/resolve.h"

/* As typed. */
struct metric_request {
	strvec names; /* -M: metrics and groups, between commas */
	strvec own;   /* --metric: NAME=EXPRESSION */
	bool topdown;
	int topdown_level;
	bool no_group, no_merge;
};

/* Whose counts the metrics will be worked out from. */
struct metric_scope {
	struct literal_scope literals;
	bool whole_sockets; /* so uncore events apply */
};

/* Where one of an expression's names gets its value. */
struct formula_input {
	enum {
		INPUT_UNUSED, /* on a side of an `if` that this machine never takes */
		INPUT_CONSTANT,
		INPUT_DURATION,
		INPUT_EVENT,
		INPUT_FORMULA,
	} kind;
	double value; /* the constant, or what an event's count is multiplied by */
	size_t index; /* in the metric's `events` or `formulas` */
};

struct formula {
	const struct metric_definition *definition;
	struct expr *expr;
	struct formula_input *inputs; /* one for each of the expression's names */
	double constant;	      /* its value if that rests on no count, else NAN */
};

struct planned_metric {
	const struct metric_definition *definition;
	char *name; /* on a hybrid CPU, with its kind of core */
	/* The metrics that it refers to, each once and before its users. The last is its own. */
	VEC(struct formula) formulas;
	VEC(size_t) events; /* indexes in the run's list; it is shown beside the first */
};

/* All zero is an empty one. */
struct metric_plan {
	VEC(struct planned_metric) metrics;
	size_t first_event; /* the run's events from here on are counted only for the metrics */
	struct resolver machine;
};

static inline bool metric_request_any(const struct metric_request *request)
{
	return request->names.count || request->own.count || request->topdown;
}

void metric_request_free(struct metric_request *request);

/*
 * Appends the events that the metrics need to `events`. A metric that this machine or scope cannot have is an
 * error if it was named, and is left out with a note if it came with a group.
 */
MUST_CHECK struct error *metric_plan_make(struct metric_plan *plan, const struct metric_request *request,
					  struct metric_scope scope, struct event_list *events);
void metric_plan_free(struct metric_plan *plan);

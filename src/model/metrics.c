#include "model/metrics.h"

#include <math.h>

#include "base/text.h"
#include "event/table_files.h"

/* In an expression, stands for any event that has no figure of its own, in that event's unit. */
#define THIS_EVENT "this_event"

/* The groups in pmu-events/ whose metrics are shown unasked. */
static const struct {
	const char *name;
	int decimals;
} default_groups[] = { { "StatRate", 3 }, { "StatRatio", 2 }, { "StatShare", 1 } };

/* Either clock is CPU time. */
static bool answers_to(const struct event *event, const char *name)
{
	return text_equal(name, "task-clock") ? event_is_clock(event) : event_is_named(event, name);
}

static struct metric_input bind_name(const struct event_list *list, size_t shown, const char *name)
{
	struct metric_input input = { .scale = 1 };
	const struct event *event = &list->events.items[shown];

	if (text_equal(name, "duration_time")) {
		input.is_duration = true;
	} else if (text_equal(name, THIS_EVENT)) {
		input.scale = event->scale;
		vec_push(&input.events, shown);
	} else if (answers_to(event, name)) {
		vec_push(&input.events, shown);
	} else {
		vec_for_each(other, &list->events)
			if (answers_to(other, name) && event_list_can_pair(list, shown, other))
				vec_push(&input.events, other - list->events.items);
	}
	return input;
}

static double assume_counted(const void *context, size_t name)
{
	const struct metric *metric = context;
	const struct metric_input *input = &metric->inputs[name];
	bool bound = input->is_duration || input->is_runs || input->events.count;

	return bound ? 1 : metric->expr->names.items[name].kind == EXPR_HAS_EVENT ? 0 : NAN;
}

static void free_metric(struct metric *metric)
{
	for (size_t i = 0; metric->expr && i < metric->expr->names.count; i++)
		vec_free(&metric->inputs[i].events);
	free(metric->inputs);
}

/* Adds the metric beside an event, unless the list lacks an event that it needs. */
static void bind_metric(struct metrics *metrics, const struct event_list *list, struct metric metric)
{
	metric.inputs = NEW_ARRAY(struct metric_input, metric.expr->names.count);
	for (size_t i = 0; i < metric.expr->names.count; i++) {
		const char *name = metric.expr->names.items[i].text;

		metric.inputs[i] = bind_name(list, metric.event, name);
		metric.inputs[i].is_runs = metrics->of_programs && text_equal(name, "runs");
	}
	if (isnan(expr_evaluate(metric.expr, assume_counted, &metric)))
		free_metric(&metric);
	else
		vec_push(&metrics->list, metric);
}

static int default_decimals(const struct metric_definition *definition)
{
	for (size_t i = 0; i < ARRAY_SIZE(default_groups); i++)
		if (metric_in_group(definition, default_groups[i].name))
			return default_groups[i].decimals;
	return 0;
}

static bool uses_runs(const struct expr *expr)
{
	vec_for_each(name, &expr->names)
		if (text_equal(name->text, "runs"))
			return true;
	return false;
}

/* For the events before `end`. */
static struct error *add_defaults(struct metrics *metrics, const struct event_list *events, size_t end)
{
	AUTO_VEC VEC(struct metric) unbound = {};

	TRY(table_files_add_built_in(&metrics->defaults, "common/stat-figures", NULL));
	vec_for_each(definition, &metrics->defaults.metrics) {
		struct metric metric = { .definition = definition, .decimals = default_decimals(definition) };

		TRY(expr_parse(metric.definition->expression, &metric.expr));
		vec_push(&metrics->expressions, metric.expr);
		vec_push(&unbound, metric);
	}
	for (size_t i = 0; i < end; i++) {
		const struct event *event = &events->events.items[i];
		/* Either kind of general figure gives way to one of the event's own. */
		bool has_figure = event->tool == EVENT_TOOL_RUNS, has_figure_of_runs = event->tool;

		vec_for_each(metric, &unbound) {
			const char *first = metric->expr->names.items[0].text;
			bool *has_one = uses_runs(metric->expr) ? &has_figure_of_runs : &has_figure;

			if (text_equal(first, THIS_EVENT) ? *has_one : !answers_to(event, first))
				continue;
			*has_one = true;
			metric->event = i;
			bind_metric(metrics, events, *metric);
		}
	}
	return NULL;
}

struct error *metrics_add(struct metrics *metrics, const struct event_list *events,
			  const struct metric_plan *plan)
{
	if (!plan)
		return add_defaults(metrics, events, events->events.count);
	TRY(add_defaults(metrics, events, plan->first_event));
	vec_for_each(planned, &plan->metrics)
		vec_push(&metrics->list, (struct metric){ .definition = planned->definition,
							  .event = planned->events.items[0],
							  .planned = planned });
	return NULL;
}

void metrics_free(struct metrics *metrics)
{
	vec_for_each(metric, &metrics->list)
		free_metric(metric);
	vec_free(&metrics->list);
	vec_for_each(expr, &metrics->expressions)
		expr_free(*expr);
	vec_free(&metrics->expressions);
	tables_free(&metrics->defaults);
}

struct row_lookup {
	const struct metric *metric;
	const struct counts_row *row;
	double seconds;
	bool unscaled;
};

static double count_of(const struct row_lookup *lookup, size_t event)
{
	const struct count *count = &lookup->row->values[event];

	if (counts_state(lookup->row, event) != COUNT_MEASURED)
		return NAN;
	return (double)(lookup->unscaled ? count->raw.value : count->scaled);
}

static double input_value(const struct row_lookup *lookup, const struct metric_input *input)
{
	if (input->is_duration)
		return lookup->seconds;
	if (input->is_runs && lookup->row->cost)
		return lookup->row->cost->runs;
	vec_for_each(event, &input->events) {
		double count = count_of(lookup, *event);

		if (!isnan(count))
			return count * input->scale;
	}
	return NAN;
}

static double look_up_in_row(const void *context, size_t name)
{
	const struct row_lookup *lookup = context;
	double value = input_value(lookup, &lookup->metric->inputs[name]);

	return lookup->metric->expr->names.items[name].kind == EXPR_HAS_EVENT ? !isnan(value) : value;
}

struct formula_lookup {
	const struct row_lookup *row;
	const struct formula *formula;
	const double *earlier; /* the values of the formulas before it */
};

static double look_up_in_formula(const void *context, size_t name)
{
	const struct formula_lookup *lookup = context;
	const struct formula_input *input = &lookup->formula->inputs[name];

	switch (input->kind) {
	case INPUT_CONSTANT:
		return input->value;
	case INPUT_DURATION:
		return lookup->row->seconds;
	case INPUT_EVENT:
		return count_of(lookup->row, lookup->row->metric->planned->events.items[input->index]) *
		       input->value;
	case INPUT_FORMULA:
		return lookup->earlier[input->index];
	default:
		return NAN;
	}
}

static double evaluate_planned(const struct row_lookup *row)
{
	const struct planned_metric *planned = row->metric->planned;
	AUTO_FREE double *values = NEW_ARRAY(double, planned->formulas.count);

	for (size_t i = 0; i < planned->formulas.count; i++) {
		struct formula_lookup lookup = { row, &planned->formulas.items[i], values };

		values[i] = expr_evaluate(lookup.formula->expr, look_up_in_formula, &lookup);
	}
	return values[planned->formulas.count - 1];
}

int metric_decimals(const struct metric *metric, double value)
{
	int decimals = 2;

	if (!metric->planned)
		return metric->decimals;
	if (metric->definition->unit[0] == '%')
		return 1;
	for (value = fabs(value); value > 0 && value < 1 && decimals < 9; decimals++)
		value *= 10;
	return decimals;
}

bool metrics_evaluate(const struct metrics *metrics, const struct metric *metric, const struct counts *counts,
		      const struct counts_row *row, double *value)
{
	struct row_lookup lookup = { metric, row, (double)counts->elapsed_ns / 1e9, metrics->unscaled };

	*value = metric->planned ? evaluate_planned(&lookup)
				 : expr_evaluate(metric->expr, look_up_in_row, &lookup);
	*value *= metric->definition->scale;
	return isfinite(*value);
}

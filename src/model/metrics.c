#include "model/metrics.h"

#include <math.h>

#include "base/text.h"

/* In an expression, stands for any event that has no figure of its own, in that event's unit. */
#define THIS_EVENT "this_event"

/* The groups in pmu-events/ whose metrics are shown unasked. */
static const struct {
	const char *name;
	int decimals;
} default_groups[] = { { "StatRate", 3 }, { "StatRatio", 2 } };

/* Either clock is CPU time. */
static bool answers_to(const struct event *event, const char *name)
{
	return text_equal(name, "task-clock") ? event_is_clock(event) : event_is_named(event, name);
}

static bool same_modifiers(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
	       a->exclude_hv == b->exclude_hv && a->exclude_host == b->exclude_host &&
	       a->exclude_idle == b->exclude_idle;
}

/* On a hybrid CPU, one kind of core's instructions are not divided by another's cycles. */
static bool same_pmus(const struct event *a, const struct event *b)
{
	const char *a_pmu = a->parts.items[0].pmu, *b_pmu = b->parts.items[0].pmu;

	return a->parts.count == b->parts.count && text_equal(a_pmu ?: "", b_pmu ?: "");
}

static bool is_grouped(const struct event_list *list, size_t index)
{
	size_t leader = list->events.items[index].leader;

	return leader + 1 < list->events.count && list->events.items[leader + 1].leader == leader;
}

static bool can_pair(const struct event_list *list, size_t shown, const struct event *other)
{
	const struct event *event = &list->events.items[shown];

	if (other->tool)
		return true;
	if (is_grouped(list, shown) && other->leader != event->leader)
		return false;
	if (!other->parts.count)
		return false;
	if (!event->parts.count)
		return same_modifiers(&(struct perf_event_attr){}, &other->parts.items[0].attr);
	return same_modifiers(&event->parts.items[0].attr, &other->parts.items[0].attr) &&
	       (event_is_clock(other) || same_pmus(event, other));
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
			if (answers_to(other, name) && can_pair(list, shown, other))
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
	for (size_t i = 0; i < metric->expr->names.count; i++)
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
	return -1;
}

static bool uses_runs(const struct expr *expr)
{
	vec_for_each(name, &expr->names)
		if (text_equal(name->text, "runs"))
			return true;
	return false;
}

struct error *metrics_add_defaults(struct metrics *metrics, const struct event_list *events)
{
	AUTO_VEC VEC(struct metric) unbound = {};

	for (size_t i = 0; i < common_metrics.count; i++) {
		struct metric metric = { .definition = &common_metrics.items[i] };

		if ((metric.decimals = default_decimals(metric.definition)) < 0)
			continue;
		TRY(expr_parse(metric.definition->expression, &metric.expr));
		vec_push(&metrics->expressions, metric.expr);
		vec_push(&unbound, metric);
	}
	for (size_t i = 0; i < events->events.count; i++) {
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

void metrics_free(struct metrics *metrics)
{
	vec_for_each(metric, &metrics->list)
		free_metric(metric);
	vec_free(&metrics->list);
	vec_for_each(expr, &metrics->expressions)
		expr_free(*expr);
	vec_free(&metrics->expressions);
}

struct row_lookup {
	const struct metric *metric;
	const struct counts_row *row;
	double seconds;
	bool unscaled;
};

static double input_value(const struct row_lookup *lookup, const struct metric_input *input)
{
	if (input->is_duration)
		return lookup->seconds;
	if (input->is_runs && lookup->row->cost)
		return lookup->row->cost->runs;
	vec_for_each(event, &input->events) {
		const struct count *count = &lookup->row->values[*event];

		if (counts_state(lookup->row, *event) == COUNT_MEASURED)
			return (double)(lookup->unscaled ? count->raw.value : count->scaled) * input->scale;
	}
	return NAN;
}

static double look_up_in_row(const void *context, size_t name)
{
	const struct row_lookup *lookup = context;
	double value = input_value(lookup, &lookup->metric->inputs[name]);

	return lookup->metric->expr->names.items[name].kind == EXPR_HAS_EVENT ? !isnan(value) : value;
}

bool metrics_evaluate(const struct metrics *metrics, const struct metric *metric, const struct counts *counts,
		      const struct counts_row *row, double *value)
{
	struct row_lookup lookup = { metric, row, (double)counts->elapsed_ns / 1e9, metrics->unscaled };

	*value = expr_evaluate(metric->expr, look_up_in_row, &lookup) * metric->definition->scale;
	return isfinite(*value);
}

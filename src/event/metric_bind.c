#include "event/metric_bind.h"

#include <math.h>

#include "base/text.h"
#include "event/cpu_id.h"

/* Vendors' metrics refer to each other about 10 deep. */
#define MAX_REFERENCE_DEPTH 50

struct binder {
	struct resolver *machine;
	struct metric_scope scope;
	struct planned_metric *metric;
	struct event_list *needs;
	struct error *failure; /* the first */
};

/* A formula that is being bound. */
struct frame {
	struct binder *binder;
	struct formula *formula;
	const struct frame *user;
	int depth;
};

/* Narrows an event of all kinds of core to the metric's kind. */
static struct error *keep_core(struct resolver *machine, struct event *event, const char *core)
{
	if (!core || !event->parts.count || !pmu_set_is_core(&machine->pmus, event->parts.items[0].pmu))
		return NULL;
	for (size_t i = 0; i < event->parts.count; i++) {
		if (text_equal(event->parts.items[i].pmu, core)) {
			event_keep_part(event, i);
			return NULL;
		}
	}
	return strchr(event->name, '/') ? NULL : error_new(ENOENT, "%s has no event '%s'", core, event->name);
}

/* Appends one event to `list`. */
static struct error *resolve_name(const struct binder *binder, const char *name, struct event_list *list)
{
	AUTO_FREE char *text = mem_string(name);
	size_t before = list->events.count;

	for (char *at = text; (at = strchr(at, '@'));)
		*at = '/';
	TRY(resolve_text(binder->machine, text, list));
	if (list->events.count != before + 1)
		return error_new(EINVAL, "'%s' is more than one event", text);
	return keep_core(binder->machine, &vec_last(&list->events), binder->metric->definition->pmu);
}

static struct error *bind_event(struct binder *binder, const char *name, struct formula_input *input)
{
	struct event_list *needs = binder->needs;

	TRY(resolve_name(binder, name, needs));
	struct event *event = &vec_last(&needs->events);
	bool in_seconds = event->tool == EVENT_TOOL_USER_TIME || event->tool == EVENT_TOOL_SYSTEM_TIME;

	if (event->parts.count && event->parts.items[0].uncore && !binder->scope.whole_sockets)
		return error_remedy(
			error_new(EINVAL, "it is for sockets only, since %s is an uncore event", event->name),
			"Count with -a, alone or with --per-socket.");
	*input = (struct formula_input){ INPUT_EVENT, in_seconds ? 1e-9 : 1, 0 };
	while (!event_same(&needs->events.items[input->index], event))
		input->index++;
	if (input->index < needs->events.count - 1)
		event_free(&needs->events.items[--needs->events.count]);
	return NULL;
}

/* How many PMUs count the event. */
static struct error *count_sources(const struct binder *binder, const char *name, double *out)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };

	TRY(resolve_name(binder, name, &list));
	*out = (double)MAX(list.events.items[0].parts.count, 1);
	return NULL;
}

static bool has_event(const struct binder *binder, const char *name)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };
	AUTO(error_free) struct error *err = resolve_name(binder, name, &list);

	if (err)
		return false;
	const struct event *event = list.events.items;

	/* A generic hardware event has a name even where there is no PMU. */
	return event_is_software(event) || !text_equal(event->parts.items[0].pmu, "cpu") ||
	       pmu_set_cores(&binder->machine->pmus)->count;
}

static bool is_cpu(const char *pattern)
{
	AUTO_FREE char *id = cpu_id_read();

	return cpu_id_matches(id, pattern);
}

static struct error *bind_formula(struct binder *binder, const struct metric_definition *definition,
				  const struct frame *user, size_t *index);

static struct error *bind_value(const struct frame *frame, const char *name, struct formula_input *input)
{
	struct binder *binder = frame->binder;
	const struct metric_definition *other =
		tables_find_metric(&binder->machine->pmus.tables, name, binder->metric->definition->pmu);

	if (text_equal(name, "duration_time")) {
		input->kind = INPUT_DURATION;
		return NULL;
	}
	if (!other)
		return bind_event(binder, name, input);
	TRY(bind_formula(binder, other, frame, &input->index));
	input->value = binder->metric->formulas.items[input->index].constant;
	input->kind = isnan(input->value) ? INPUT_FORMULA : INPUT_CONSTANT;
	return NULL;
}

static struct error *bind_input(const struct frame *frame, const struct expr_name *name,
				struct formula_input *input)
{
	const struct binder *binder = frame->binder;

	input->kind = INPUT_CONSTANT;
	switch (name->kind) {
	case EXPR_LITERAL:
		return literal_value(name->text, &binder->machine->pmus, binder->scope.literals,
				     &input->value);
	case EXPR_SOURCE_COUNT:
		return count_sources(binder, name->text, &input->value);
	case EXPR_HAS_EVENT:
		input->value = has_event(binder, name->text);
		return NULL;
	case EXPR_CPUID:
		input->value = is_cpu(name->text);
		return NULL;
	default:
		return bind_value(frame, name->text, input);
	}
}

/*
 * Binds a name when the evaluation first reaches it, so that a side of an `if` that is not taken needs
 * nothing.
 */
static double bind_on_use(const void *context, size_t name)
{
	const struct frame *frame = context;
	struct binder *binder = frame->binder;
	struct formula_input *input = &frame->formula->inputs[name];

	if (input->kind == INPUT_UNUSED && !binder->failure)
		binder->failure = bind_input(frame, &frame->formula->expr->names.items[name], input);
	return input->kind == INPUT_CONSTANT ? input->value : NAN;
}

static struct error *bind_formula(struct binder *binder, const struct metric_definition *definition,
				  const struct frame *user, size_t *index)
{
	struct formula formula = { .definition = definition };
	struct frame frame = { binder, &formula, user, user ? user->depth + 1 : 0 };

	for (*index = 0; *index < binder->metric->formulas.count; ++*index)
		if (binder->metric->formulas.items[*index].definition == definition)
			return NULL;
	for (; user; user = user->user)
		if (user->formula->definition == definition)
			return error_new(ELOOP, "%s is defined in terms of itself", definition->name);
	if (frame.depth > MAX_REFERENCE_DEPTH)
		return error_new(ELOOP, "it refers to other metrics more than %d deep", MAX_REFERENCE_DEPTH);
	TRY(expr_parse(definition->expression, &formula.expr));
	formula.inputs = NEW_ARRAY(struct formula_input, formula.expr->names.count);
	formula.constant = expr_evaluate(formula.expr, bind_on_use, &frame);
	*index = binder->metric->formulas.count;
	vec_push(&binder->metric->formulas, formula);
	return MOVE(binder->failure);
}

struct error *metric_bind(struct resolver *machine, struct metric_scope scope, struct planned_metric *metric,
			  struct event_list *needs)
{
	struct binder binder = { machine, scope, metric, needs, NULL };
	size_t root;

	TRY(bind_formula(&binder, metric->definition, NULL, &root));
	return needs->events.count ? NULL : resolve_text(machine, "duration_time", needs);
}

void planned_metric_free(struct planned_metric *metric)
{
	vec_for_each(formula, &metric->formulas) {
		expr_free(formula->expr);
		free(formula->inputs);
	}
	vec_free(&metric->formulas);
	vec_free(&metric->events);
	free(metric->name);
}

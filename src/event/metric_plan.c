#include "event/metric_plan.h"

#include <ctype.h>

#include "base/log.h"
#include "base/text.h"
#include "event/metric_bind.h"
#include "event/metric_groups.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct planner {
	struct metric_plan *plan;
	const struct metric_request *request;
	struct metric_scope scope;
	struct tables *tables;
	struct metric_groups groups;
};

/*
 * perf's grammar wants task\-clock. Where a word with plain hyphens names an event, that is what was meant.
 */
static char *escape_event_names(struct resolver *machine, const char *expression)
{
	struct strbuf escaped = { 0 };

	for (const char *at = expression; *at;) {
		size_t length = MAX(strspn(at, NAME_CHARACTERS ".-"), 1);
		AUTO_FREE char *word = mem_string_n(at, length);
		bool is_event = strchr(word, '-') && resolver_knows(machine, word);

		for (; length; length--, at++) {
			if (is_event && *at == '-')
				strbuf_add_char(&escaped, '\\');
			strbuf_add_char(&escaped, *at);
		}
	}
	return strbuf_take(&escaped);
}

/* Appends its name to `names`. */
static struct error *define_own(struct planner *planner, const char *typed, strvec *names)
{
	AUTO_FREE char *copy = mem_string(typed);
	char *expression = copy, *name = text_trim(strsep(&expression, "="));

	if (!expression || !*name || isdigit((unsigned char)*name) || name[strspn(name, NAME_CHARACTERS)])
		return error_remedy(error_new(EINVAL, "'%s' is not NAME=EXPRESSION", typed),
				    "A name has letters, digits and underscores, as in --metric "
				    "'faults_per_second=page-faults / duration_time'.");
	if (strvec_has(names, name))
		return error_new(EINVAL, "the metric %s is defined twice", name);
	AUTO_FREE char *escaped = escape_event_names(&planner->plan->machine, expression);

	tables_add_own_metric(planner->tables, name, escaped);
	vec_push(names, mem_string(name));
	return NULL;
}

static struct error *add_metric(struct planner *planner, const struct metric_definition *definition)
{
	AUTO_VALUE(event_list_free) struct event_list needs = { 0 };
	struct planned_metric metric = { .definition = definition };

	vec_for_each(planned, &planner->plan->metrics)
		if (planned->definition == definition)
			return NULL;
	struct error *err = metric_bind(&planner->plan->machine, planner->scope, &metric, &needs);

	if (err) {
		planned_metric_free(&metric);
		return error_prefix(err, "cannot have the metric %s", definition->name);
	}
	metric.name = definition->pmu ? mem_format("%s/%s/", definition->pmu, definition->name)
				      : mem_string(definition->name);
	size_t *indexes = vec_extend(&metric.events, needs.events.count);

	metric_groups_add(&planner->groups, &needs, definition->ungrouped || planner->request->no_group,
			  indexes);
	vec_push(&planner->plan->metrics, metric);
	return NULL;
}

static struct error *unknown_metric(const struct tables *tables, const char *word)
{
	AUTO_STRVEC strvec groups = { 0 };
	struct nearest_name nearest = { .typed = word };
	struct error *err = error_new(ENOENT, "this CPU has no metric or group '%s'", word);

	vec_for_each(metric, &tables->metrics) {
		nearest_name_offer(&nearest, metric->name);
		strvec_split(&groups, metric->groups, ";");
	}
	vec_for_each(group, &groups)
		nearest_name_offer(&nearest, *group);
	return nearest.best ? error_remedy(err, "Did you mean %s?", nearest.best)
			    : error_remedy(err, "`tally list metric` shows the metrics of this machine.");
}

/* A name that is spelled exactly picks only itself; else case does not matter, as in perf. */
static bool is_chosen(const struct tables *tables, const struct metric_definition *metric, const char *word)
{
	if (tables_find_metric(tables, word, NULL))
		return text_equal(metric->name, word);
	return strcasecmp(metric->name, word) == 0 || metric_in_group(metric, word) ||
	       text_equal(word, "all");
}

static struct error *add_word(struct planner *planner, const char *word)
{
	AUTO(error_free) struct error *first_failure = NULL;
	size_t added = 0, failed = 0;

	vec_for_each(metric, &planner->tables->metrics) {
		if (!is_chosen(planner->tables, metric, word))
			continue;
		struct error *err = add_metric(planner, metric);

		if (err)
			log_verbose("%s", err->message);
		*(err ? &failed : &added) += 1;
		first_failure = error_first(first_failure, err);
	}
	if (!added)
		return failed ? MOVE(first_failure) : unknown_metric(planner->tables, word);
	if (failed)
		log_note("%s: %zu of %zu metrics left out%s: %s", word, failed, added + failed,
			 failed > 1 ? " (-v lists them)" : "", first_failure->message);
	return NULL;
}

static struct error *add_all(struct planner *planner)
{
	const struct metric_request *request = planner->request;
	AUTO_STRVEC strvec own = { 0 };
	AUTO_STRVEC strvec words = { 0 };

	TRY(pmu_set_load_tables(&planner->plan->machine.pmus));
	vec_for_each(typed, &request->own)
		TRY(define_own(planner, *typed, &own));
	if (request->topdown)
		vec_push(&words, mem_format("TopdownL%d", MAX(request->topdown_level, 1)));
	vec_for_each(list, &request->names)
		strvec_split(&words, *list, ", ");
	if (!words.count && !own.count)
		return unknown_metric(planner->tables, "");
	vec_for_each(word, &words)
		TRY(add_word(planner, *word));
	vec_for_each(name, &own)
		TRY(add_word(planner, *name));
	return NULL;
}

struct error *metric_plan_make(struct metric_plan *plan, const struct metric_request *request,
			       struct metric_scope scope, struct event_list *events)
{
	struct pmu_set *pmus = &plan->machine.pmus;
	struct planner planner = { plan, request, scope, &pmus->tables,
				   .groups = { pmus, events, request->no_merge, metric_groups_limit() } };

	plan->first_event = events->events.count;
	struct error *err = add_all(&planner);

	metric_groups_finish(&planner.groups);
	tracefs_close(&plan->machine.tracefs);
	return err;
}

void metric_plan_free(struct metric_plan *plan)
{
	vec_for_each(metric, &plan->metrics)
		planned_metric_free(metric);
	vec_free(&plan->metrics);
	resolver_free(&plan->machine);
}

void metric_request_free(struct metric_request *request)
{
	strvec_free(&request->names);
	strvec_free(&request->own);
}

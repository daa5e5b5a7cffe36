#include "event/tables.h"

#include "base/text.h"
#include "event/table_terms.h"

enum {
	METRIC_LIMIT = 10000
};

static const char *keep(struct tables *tables, const char *text)
{
	u32 number = intern_string(&tables->words, text);

	return intern_text(&tables->words, number);
}

/* ScaleUnit reads like "100%" or "6.1e-5MiB". Returns the unit. */
static const char *read_scale(const char *text, double *scale)
{
	char *unit = NULL;

	*scale = text ? strtod(text, &unit) : 1;
	if (unit == text)
		*scale = 1;
	return unit ? unit + strspn(unit, " ") : "";
}

static void add_event(struct tables *tables, const struct table_record *record, struct table_origin origin)
{
	const char *deprecated = record->values[KEY_Deprecated];
	struct table_event event = { .name = text_lower(record->values[KEY_EventName]),
				     .pmu = origin.pmu,
				     .topic = origin.topic,
				     .description = record->values[KEY_BriefDescription],
				     .long_description = record->values[KEY_PublicDescription],
				     .terms = table_terms(record),
				     .deprecated = deprecated && !text_equal(deprecated, "0"),
				     .order = tables->events.count };

	event.unit = read_scale(record->values[KEY_ScaleUnit], &event.scale);
	if (event.terms)
		vec_push(&tables->events, event);
}

/* One that is shadowed still lends its groups, so that TopdownL1 stays whole under a vendor's tables. */
static void add_definition(struct tables *tables, struct metric_definition added)
{
	vec_for_each(metric, &tables->metrics) {
		if (!text_equal(metric->name, added.name) ||
		    (metric->pmu && !text_equal(metric->pmu, added.pmu ?: "")))
			continue;
		AUTO_STRVEC strvec groups = { 0 };

		strvec_split(&groups, added.groups, ";");
		vec_for_each(group, &groups) {
			AUTO_FREE char *more =
				mem_format("%s%s%s", metric->groups, *metric->groups ? ";" : "", *group);

			if (!metric_in_group(metric, *group))
				metric->groups = keep(tables, more);
		}
		return;
	}
	vec_push(&tables->metrics, added);
}

static void add_metric(struct tables *tables, const struct table_record *record, const char *pmu)
{
	struct metric_definition metric = {
		.name = record->values[KEY_MetricName],
		.groups = record->values[KEY_MetricGroup] ?: "",
		.expression = record->values[KEY_MetricExpr],
		.description = record->values[KEY_BriefDescription],
		.long_description = record->values[KEY_PublicDescription],
		.pmu = pmu && text_after(pmu, "cpu_") ? pmu : NULL,
		.ungrouped = text_after(record->values[KEY_MetricConstraint] ?: "", "NO_GROUP_EVENTS"),
	};

	metric.unit = read_scale(record->values[KEY_ScaleUnit], &metric.scale);
	add_definition(tables, metric);
}

void tables_add_own_metric(struct tables *tables, const char *name, const char *expression)
{
	size_t kept = 0;

	vec_for_each(metric, &tables->metrics)
		if (!text_equal(metric->name, name))
			tables->metrics.items[kept++] = *metric;
	tables->metrics.count = kept;
	vec_push(&tables->metrics,
		 (struct metric_definition){ keep(tables, name), "", keep(tables, expression), .scale = 1,
					     .unit = "" });
}

static void inherit_standard(const struct tables *tables, struct table_record *record)
{
	vec_for_each(standard, &tables->standard) {
		const char *name = standard->values[KEY_EventName] ?: standard->values[KEY_MetricName];

		if (!name || strcasecmp(name, record->values[KEY_ArchStdEvent]) != 0)
			continue;
		for (size_t key = 0; key < TABLE_KEY_COUNT; key++)
			record->values[key] = record->values[key] ?: standard->values[key];
		return;
	}
}

/* Neighbours mostly have the same. */
static const char *pmu_of_unit(struct tables *tables, const char *unit)
{
	if (!tables->last_unit || !text_equal(unit, tables->last_unit)) {
		AUTO_FREE char *pmu = table_pmu_of_unit(unit);

		tables->last_unit = unit;
		tables->last_pmu = keep(tables, pmu);
	}
	return tables->last_pmu;
}

static struct error *add_record(struct tables *tables, struct table_record *record,
				struct table_origin origin)
{
	if (record->values[KEY_ArchStdEvent])
		inherit_standard(tables, record);
	if (record->values[KEY_Unit] && *record->values[KEY_Unit])
		origin.pmu = pmu_of_unit(tables, record->values[KEY_Unit]);
	if (origin.pmu && !tables->hybrid && text_after(origin.pmu, "cpu_")) {
		if (!text_equal(origin.pmu, "cpu_core"))
			return NULL;
		origin.pmu = NULL;
	}
	if (record->values[KEY_EventName] && table_bad_code(record))
		return error_remedy(error_new(EINVAL, "the event %s has '%s' for a number",
					      record->values[KEY_EventName], table_bad_code(record)),
				    "Write it in decimal, or in hexadecimal after 0x.");
	if (record->values[KEY_EventName])
		add_event(tables, record, origin);
	if (!record->values[KEY_MetricName])
		return NULL;
	if (!record->values[KEY_MetricExpr])
		return error_remedy(
			error_new(EINVAL, "the metric %s has no MetricExpr", record->values[KEY_MetricName]),
			"Metrics must be in perf's schema; intel/perfmon has those under metrics/perf.");
	if (tables->metrics.count >= METRIC_LIMIT)
		return error_remedy(error_new(EFBIG, "it passes the limit of %d metrics", METRIC_LIMIT),
				    "Keep only those for this CPU.");
	add_metric(tables, record, origin.pmu);
	return NULL;
}

struct error *tables_add(struct tables *tables, char *json, struct table_origin origin)
{
	AUTO_VEC table_records records = { 0 };

	vec_push(&tables->files, json);
	if (tables->only_metrics && !strstr(json, "MetricName") && !strstr(json, "ArchStdEvent"))
		return NULL;
	TRY(table_json_read(json, origin.is_standard ? &tables->standard : &records));
	origin.topic = keep(tables, origin.topic);
	origin.pmu = origin.pmu ? keep(tables, origin.pmu) : NULL;
	vec_for_each(record, &records)
		TRY(add_record(tables, record, origin));
	return NULL;
}

static int compare_events(const void *left, const void *right)
{
	const struct table_event *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->order, b->order);
}

void tables_sort(struct tables *tables)
{
	vec_sort(&tables->events, compare_events);
}

void tables_free(struct tables *tables)
{
	vec_for_each(event, &tables->events)
		free(event->terms);
	vec_free(&tables->events);
	vec_free(&tables->metrics);
	vec_free(&tables->standard);
	strvec_free(&tables->files);
	intern_free(&tables->words);
}

const struct table_event *tables_find_event(const struct tables *tables, const char *name)
{
	const struct table_event *events = tables->events.items;
	size_t low = 0, high = tables->events.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcasecmp(events[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < tables->events.count && strcasecmp(events[low].name, name) == 0 ? &events[low] : NULL;
}

const struct metric_definition *tables_find_metric(const struct tables *tables, const char *name,
						   const char *pmu)
{
	vec_for_each(metric, &tables->metrics)
		if (text_equal(metric->name, name) && (!pmu || !metric->pmu || text_equal(pmu, metric->pmu)))
			return metric;
	return NULL;
}

bool metric_in_group(const struct metric_definition *metric, const char *group)
{
	for (const char *at = metric->groups; *at; at += strspn(at, ";")) {
		size_t length = strcspn(at, ";");

		if (length == strlen(group) && strncasecmp(at, group, length) == 0)
			return true;
		at += length;
	}
	return false;
}

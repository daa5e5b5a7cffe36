#include "store/sample_labels.h"

#include "base/text.h"
#include "model/sort_key.h"
#include "store/tracing.h"

#define RAW_SUFFIX "/raw"

struct field_label {
	char *key, *field;
	bool raw;
};

/* What to take from one event's samples. */
struct label_plan {
	bool is_made;
	bool trace, time;
	VEC(struct field_label) fields;
};

void sample_labels_free(struct sample_labels *labels)
{
	vec_for_each(plan, &labels->plans) {
		vec_for_each(field, &plan->fields) {
			free(field->key);
			free(field->field);
		}
		vec_free(&plan->fields);
	}
	vec_for_each(text, &labels->texts)
		strbuf_free(text);
	vec_free(&labels->plans);
	vec_free(&labels->labels);
	vec_free(&labels->texts);
}

static bool has_only_tracepoints(const struct perfdata_header *header)
{
	vec_for_each(event, &header->events)
		if (event->attr.type != PERF_TYPE_TRACEPOINT &&
		    (event->attr.type != PERF_TYPE_SOFTWARE || event->attr.config != PERF_COUNT_SW_DUMMY))
			return false;
	return true;
}

/* A field of such a name needs its event before it. The samples of a stream have no `state` of their own. */
static bool is_built_in(const char *key)
{
	return text_equal(sort_key_whole_name(key), key) && !text_equal(key, "state");
}

/* A key is [EVENT.]FIELD[/raw], where EVENT is any part of the event's name. */
static void plan_field(struct label_plan *plan, const char *key, const char *event, const strvec *fields)
{
	bool raw = text_ends_with(key, RAW_SUFFIX);
	AUTO_FREE char *copy = mem_string_n(key, strlen(key) - (raw ? strlen(RAW_SUFFIX) : 0));
	char *dot = strchr(copy, '.');
	const char *field = dot ? dot + 1 : copy;

	if (dot)
		*dot = '\0';
	if (strvec_has(fields, field) && (dot ? strstr(event, copy) != NULL : !is_built_in(key)))
		vec_push(&plan->fields, (struct field_label){ mem_string(key), mem_string(field), raw });
}

static void plan_tracepoint(const struct sample_labels *labels, const struct perfdata_event *event,
			    struct label_plan *plan)
{
	AUTO_STRVEC strvec fields = { 0 };

	tracing_field_names(labels->header->tracing, event->attr.config, &fields);
	plan->trace = sort_keys_read(labels->keys, TRACE_LABEL) ||
		      (labels->default_keys && fields.count && has_only_tracepoints(labels->header));
	vec_for_each(key, labels->keys)
		plan_field(plan, *key, event->name, &fields);
	if (sort_keys_read(labels->keys, TRACE_FIELDS_KEY))
		vec_for_each(field, &fields)
			vec_push(&plan->fields, (struct field_label){ mem_format(".%s", *field),
								      mem_string(*field), false });
}

static const struct label_plan *plan_for(struct sample_labels *labels, size_t index)
{
	const struct perfdata_event *event = &labels->header->events.items[index];

	while (labels->plans.count <= index)
		(void)vec_extend(&labels->plans, 1);
	struct label_plan *plan = &labels->plans.items[index];

	if (MOVE_LEAVING(plan->is_made, true))
		return plan;
	plan->time = event->attr.sample_type & PERF_SAMPLE_TIME && sort_keys_read(labels->keys, TIME_LABEL);
	if (event->attr.type == PERF_TYPE_TRACEPOINT)
		plan_tracepoint(labels, event, plan);
	while (labels->texts.count <= plan->fields.count)
		(void)vec_extend(&labels->texts, 1);
	return plan;
}

static void add_tracepoint(struct sample_labels *labels, const struct label_plan *plan, u64 id,
			   const struct record *record)
{
	struct tracing *tracing = labels->header->tracing;
	struct strbuf *printed = labels->texts.items, *value = printed;

	strbuf_truncate(printed, 0);
	tracing_print(tracing, id, record, printed);
	if (plan->trace)
		vec_push(&labels->labels, (struct batch_label){ TRACE_LABEL, .text = strbuf_text(printed) });
	vec_for_each(field, &plan->fields) {
		strbuf_truncate(++value, 0);
		tracing_print_field(tracing, id, record, field->field, field->raw ? "" : strbuf_text(printed),
				    value);
		vec_push(&labels->labels, (struct batch_label){ field->key, .text = strbuf_text(value) });
	}
}

void sample_labels_add(struct sample_labels *labels, const struct record *record, struct batch_sample *sample)
{
	const struct perf_event_attr *attr = &labels->header->events.items[record->event].attr;
	const struct label_plan *plan = plan_for(labels, record->event);

	labels->labels.count = 0;
	if (plan->time)
		vec_push(&labels->labels,
			 (struct batch_label){ TIME_LABEL, .number = record->time -
								     record->time % labels->time_quantum });
	if (plan->trace || plan->fields.count)
		add_tracepoint(labels, plan, attr->config, record);
	sample->labels = labels->labels.items;
	sample->label_count = labels->labels.count;
}

void sample_labels_describe(const struct sample_labels *labels, struct profile *profile)
{
	for (size_t event = 0; event < labels->plans.count; event++) {
		AUTO_STRBUF struct strbuf keys = { 0 };

		vec_for_each(field, &labels->plans.items[event].fields)
			strbuf_format(&keys, "%s,", field->key);
		profile->events.items[event].field_labels = profile_string(profile, strbuf_text(&keys));
		profile->events.items[event].fields_on_demand = true;
	}
}

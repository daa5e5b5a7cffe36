#include "model/report_layout.h"

#include "base/text.h"
#include "model/report_mode.h"

static bool replaces_default(const char *list)
{
	return list && *list != '+';
}

static const char *list_items(const char *list)
{
	return list ? list + (*list == '+') : "";
}

static bool has_sum(const sort_keys *keys, enum key_kind kind)
{
	vec_for_each(key, keys)
		if (key->kind == kind)
			return true;
	return false;
}

static void append_missing(sort_keys *keys, const sort_keys *more)
{
	vec_for_each(key, more)
		if (sort_keys_find(keys, key->name) < 0)
			vec_push(keys, *key);
}

bool report_layout_has_default_keys(const struct report_style *style)
{
	return !replaces_default(style->sort ?: style->fields);
}

/* With other events, the text is there only because a key has asked for it. */
static bool is_all_trace_text(const struct profile *profile)
{
	vec_for_each(event, &profile->events)
		if (event->samples && event->attr.type != PERF_TYPE_TRACEPOINT)
			return false;
	return profile_has_label(profile, intern_find(&profile->strings, TRACE_LABEL, strlen(TRACE_LABEL)));
}

static const char *default_keys(const struct report_style *style, const struct profile *profile, bool off_cpu)
{
	if (report_mode_keys(style))
		return report_mode_keys(style);
	if (is_all_trace_text(profile))
		return TRACE_LABEL;
	if (off_cpu)
		return "pid,state";
	if (style->default_sort)
		return style->default_sort;
	return profile_has_label(profile, LABEL_COMM) || !profile->rows.count ? "comm,dso,symbol"
									      : "dso,symbol";
}

/* Those of `record --key`. */
static void add_recorded_keys(const struct profile *profile, const struct profile_event *event,
			      sort_keys *out)
{
	AUTO_STRVEC strvec fields = { 0 };

	if (!event->fields_on_demand)
		strvec_split(&fields, profile_text(profile, event->field_labels), ",");
	vec_for_each(field, &fields)
		error_free(sort_keys_parse(profile, *field, out));
}

static struct error *parse_sort(const struct report_style *style, const struct profile *profile,
				const struct profile_event *event, bool off_cpu, sort_keys *out)
{
	if (report_layout_has_default_keys(style)) {
		add_recorded_keys(profile, event, out);
		if (!out->count)
			TRY(sort_keys_parse(profile, default_keys(style, profile, off_cpu), out));
	}
	TRY(sort_keys_parse(profile, list_items(style->sort), out));
	return sort_keys_parse(profile, style->show_parent ? PARENT_LABEL : "", out);
}

/* The shares that lead a report, unless the user has placed them. */
static struct error *add_shares(const struct profile *profile, const sort_keys *named, bool children,
				sort_keys *out)
{
	if (children && !has_sum(named, KEY_CHILDREN_SHARE))
		TRY(sort_keys_parse(profile, "overhead_children", out));
	return sort_keys_parse(profile, has_sum(named, KEY_SHARE) ? "" : "overhead", out);
}

struct error *report_layout_check_cpus(const struct profile *profile)
{
	if (profile->rows.count && !profile_has_label(profile, LABEL_CPU))
		return error_remedy(
			error_new(EINVAL, "the recording does not say which CPU a sample is from"),
			"Record with --sample-cpu.");
	return NULL;
}

/* A column of what was not recorded would look like a result. */
static struct error *check_recorded(const struct profile *profile, const struct profile_event *event,
				    const sort_keys *keys)
{
	if (sort_keys_find(keys, "cpu") >= 0)
		TRY(report_layout_check_cpus(profile));
	if (has_sum(keys, KEY_MILLISECONDS) && !text_equal(profile_text(profile, event->unit), NANOSECONDS))
		return error_remedy(
			error_new(EINVAL, "%s is not measured in time", profile_text(profile, event->name)),
			"Use the key period.");
	return NULL;
}

static bool is_field_of_others(const struct profile *profile, const struct profile_event *event,
			       const char *label)
{
	vec_for_each(other, &profile->events)
		if (other->field_labels && sort_key_is_field_of(profile, other, label))
			return !sort_key_is_field_of(profile, event, label);
	return false;
}

/* Each tracepoint's table has columns for its own fields only. */
static void fit_to_tracepoint(const struct profile *profile, const struct profile_event *event,
			      sort_keys *keys)
{
	AUTO_VEC sort_keys given = MOVE_LEAVING(*keys, (sort_keys){ 0 });
	AUTO_STRVEC strvec fields = { 0 };

	strvec_split(&fields, profile_text(profile, event->field_labels), ",");
	vec_for_each(key, &given) {
		if (text_equal(key->name, TRACE_FIELDS_KEY)) {
			vec_for_each(field, &fields)
				error_free(**field == '.' ? sort_keys_parse(profile, *field, keys) : NULL);
		} else if (!is_field_of_others(profile, event, key->name)) {
			vec_push(keys, *key);
		}
	}
}

struct error *report_layout_of(const struct report_style *style, const struct profile *profile, u32 event,
			       struct report_layout *out)
{
	const struct profile_event *described = &profile->events.items[event];
	bool off_cpu = text_equal(profile_text(profile, described->name), OFF_CPU_EVENT);
	AUTO_VEC sort_keys sorted = { 0 };

	TRY(parse_sort(style, profile, described, off_cpu, &sorted));
	out->by_thread = off_cpu && sorted.count && text_equal(sorted.items[0].name, "pid");
	out->children = described->has_stacks &&
			(style->children ? style->children == CHOICE_ON : !out->by_thread && !style->memory);
	if (!replaces_default(style->fields)) {
		TRY(add_shares(profile, &sorted, out->children, &out->keys));
		TRY(add_shares(profile, &(sort_keys){ 0 }, out->children, &out->columns));
		TRY(sort_keys_parse(profile, out->by_thread ? "msec" : "", &out->columns));
		TRY(sort_keys_parse(profile, style->show_samples ? "sample" : "", &out->columns));
		TRY(sort_keys_parse(profile, style->show_period ? "period" : "", &out->columns));
	}
	TRY(sort_keys_parse(profile, list_items(style->fields), &out->columns));
	append_missing(&out->keys, &sorted);
	append_missing(&out->keys, &out->columns);
	append_missing(&out->columns, &out->keys);
	fit_to_tracepoint(profile, described, &out->keys);
	fit_to_tracepoint(profile, described, &out->columns);
	if (!out->columns.count)
		return error_new(EINVAL, "the list of fields is empty");
	out->children |= has_sum(&out->keys, KEY_CHILDREN_SHARE) && described->has_stacks;
	return check_recorded(profile, described, &out->keys);
}

void report_layout_free(struct report_layout *layout)
{
	vec_free(&layout->keys);
	vec_free(&layout->columns);
}

struct error *report_layout_check(const struct profile *profile, const struct report_style *style,
				  struct report_needs *needs)
{
	needs->lines = style->chains.type != CHAIN_NONE && style->chains.key != CHAIN_BY_FUNCTION;
	for (u32 event = 0; event < profile->events.count; event++) {
		AUTO_VALUE(report_layout_free) struct report_layout layout = { 0 };

		TRY(report_layout_of(style, profile, event, &layout));
		vec_for_each(key, &layout.keys)
			needs->lines |= key->needs_lines;
		needs->parents |= sort_keys_find(&layout.keys, PARENT_LABEL) >= 0;
	}
	return NULL;
}

#include "event/event.h"

#include "base/file.h"
#include "base/text.h"
#include "event/attr.h"
#include "event/generic.h"
#include "event/syntax.h"

/* Tracepoints filter on their fields, and hardware tracers on addresses. */
static bool takes_filter(const struct event *event)
{
	const struct event_part *part = event->parts.items;

	return part && (part->attr.type == PERF_TYPE_TRACEPOINT ||
			file_read_number(0, "%s/bus/event_source/devices/%s/nr_addr_filters", sysfs_root(),
					 part->pmu) > 0);
}

static char *join_filters(const struct event *event, const char *filter)
{
	if (!event->filter)
		return mem_string(filter);
	if (event->parts.items[0].attr.type == PERF_TYPE_TRACEPOINT)
		return mem_format("(%s) && (%s)", event->filter, filter);
	return mem_format("%s,%s", event->filter, filter);
}

struct error *event_list_filter(struct event_list *list, const char *filter)
{
	const char *remedy = "Put it right after the tracepoint that it filters, as in -e sched:sched_switch "
			     "--filter 'prev_pid == 1'.";

	if (!list->events.count)
		return error_remedy(error_new(EINVAL, "no -e comes before it"), "%s", remedy);
	for (size_t i = list->last_parsed; i < list->events.count; i++)
		if (!takes_filter(&list->events.items[i]))
			return error_remedy(
				error_new(EINVAL, "%s is not a tracepoint", list->events.items[i].name), "%s",
				remedy);
	for (size_t i = list->last_parsed; i < list->events.count; i++) {
		struct event *event = &list->events.items[i];
		char *joined = join_filters(event, filter);

		free(event->filter);
		event->filter = joined;
	}
	return NULL;
}

void event_part_free(struct event_part *part)
{
	free(part->pmu);
	free(part->cpus);
}

void event_free(struct event *event)
{
	vec_for_each(part, &event->parts)
		event_part_free(part);
	vec_free(&event->parts);
	free(event->name);
	free(event->unit);
	free(event->group_name);
	free(event->filter);
}

void event_restrict_to_user(struct event *event)
{
	if (event->restricted_to_user)
		return;
	AUTO_FREE char *name = event->name;
	const char *colon = strrchr(name, ':');
	bool ends_in_modifiers = colon && !colon[1 + strspn(colon + 1, MODIFIER_LETTERS)];
	bool ends_in_slash = strchr(name, '/') != strrchr(name, '/');

	event->restricted_to_user = true;
	event->name = mem_format("%s%su", name, ends_in_modifiers || ends_in_slash ? "" : ":");
	vec_for_each(part, &event->parts)
		part->attr.exclude_kernel = part->attr.exclude_hv = 1;
}

void event_keep_part(struct event *event, size_t part)
{
	struct event_part kept = event->parts.items[part];

	for (size_t i = 0; i < event->parts.count; i++)
		if (i != part)
			event_part_free(&event->parts.items[i]);
	event->parts.items[0] = kept;
	event->parts.count = 1;
	if (strchr(event->name, '/') || event_is_software(event))
		return;
	AUTO_FREE char *bare = event->name;
	char *modifiers = bare;

	strsep(&modifiers, ":");
	event->name = mem_format("%s/%s/%s", kept.pmu, bare, modifiers ?: "");
}

bool event_is(const struct event *event, u32 type, u64 config)
{
	if (!event->parts.count)
		return false;
	const struct perf_event_attr *attr = &event->parts.items[0].attr;
	bool may_name_pmu = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;

	return attr->type == type &&
	       (may_name_pmu ? attr->config & PERF_HW_EVENT_MASK : attr->config) == config;
}

bool event_is_named(const struct event *event, const char *name)
{
	struct generic_event generic;

	if (!generic_find(name, &generic))
		return text_equal(event->stands_for ?: event->name, name);
	if (event->stands_for && generic.name)
		return text_equal(event->stands_for, generic.name);
	return generic.tool ? event->tool == generic.tool : event_is(event, generic.type, generic.config);
}

bool event_same_modes(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
	       a->exclude_hv == b->exclude_hv && a->exclude_host == b->exclude_host &&
	       a->exclude_idle == b->exclude_idle;
}

bool event_same_pmus(const struct event *a, const struct event *b)
{
	if (a->parts.count != b->parts.count)
		return false;
	for (size_t i = 0; i < a->parts.count; i++)
		if (!text_equal(a->parts.items[i].pmu ?: "", b->parts.items[i].pmu ?: ""))
			return false;
	return true;
}

bool event_same(const struct event *a, const struct event *b)
{
	if (a->tool != b->tool || a->filter || b->filter || !event_same_pmus(a, b))
		return false;
	for (size_t i = 0; i < a->parts.count; i++)
		if (memcmp(&a->parts.items[i].attr, &b->parts.items[i].attr,
			   sizeof(struct perf_event_attr)) != 0)
			return false;
	return true;
}

bool event_is_software(const struct event *event)
{
	vec_for_each(part, &event->parts)
		if (part->attr.type != PERF_TYPE_SOFTWARE && part->attr.type != PERF_TYPE_TRACEPOINT &&
		    part->attr.type != PERF_TYPE_BREAKPOINT)
			return false;
	return true;
}

bool event_is_clock(const struct event *event)
{
	return event->parts.count && attr_is_clock(&event->parts.items[0].attr);
}

static bool is_grouped(const struct event_list *list, size_t index)
{
	size_t leader = list->events.items[index].leader;

	return leader + 1 < list->events.count && list->events.items[leader + 1].leader == leader;
}

bool event_list_can_pair(const struct event_list *list, size_t shown, const struct event *other)
{
	const struct event *event = &list->events.items[shown];

	if (other->tool)
		return true;
	if (is_grouped(list, shown) && other->leader != event->leader)
		return false;
	if (!other->parts.count)
		return false;
	if (!event->parts.count)
		return event_same_modes(&(struct perf_event_attr){}, &other->parts.items[0].attr);
	/* On a hybrid CPU, one kind of core's instructions are not divided by another's cycles. */
	return event_same_modes(&event->parts.items[0].attr, &other->parts.items[0].attr) &&
	       (event_is_clock(other) || event_same_pmus(event, other));
}

#include "event/topdown.h"

#include "base/text.h"

/* The kernel's pseudo-encodings: event 0, with umask 4 for slots and 0x80 to 0x87 for the shares. */
#define SLOTS 0x400
#define FIRST_SHARE 0x8000
#define SHARE_NUMBER 0x700

static const char *const level_one[] = { "topdown-retiring", "topdown-bad-spec", "topdown-fe-bound",
					 "topdown-be-bound" };

static struct pmu *find_pmu_with_slots(struct pmu_set *pmus)
{
	vec_for_each(pmu, pmu_set_cores(pmus))
		if (pmu_has_kernel_event(*pmu, "slots"))
			return *pmu;
	return NULL;
}

static bool is_slots(const struct event *event)
{
	return event->parts.items[0].attr.config == SLOTS;
}

bool topdown_has(struct pmu_set *pmus, const struct event *event)
{
	const struct event_part *part = event->parts.items;

	if (!event->parts.count || (!is_slots(event) && (part->attr.config & ~SHARE_NUMBER) != FIRST_SHARE))
		return false;
	const struct pmu *pmu = find_pmu_with_slots(pmus);

	return pmu && part->attr.type == pmu->type;
}

bool topdown_can_share(const struct event *a, const struct event *b)
{
	return event_same_modes(&a->parts.items[0].attr, &b->parts.items[0].attr);
}

struct event topdown_leader(const struct event *member)
{
	struct event_part part = member->parts.items[0];
	const char *modes = part.attr.exclude_user ? "k" : part.attr.exclude_kernel ? "u" : "";
	struct event slots = { .name = part.cpus ? mem_format("%s/slots/%s", part.pmu, modes)
						 : mem_format("slots%s%s", *modes ? ":" : "", modes),
			       .unit = mem_string(""),
			       .scale = 1,
			       .has_privilege_modifier = member->has_privilege_modifier,
			       .has_guest_modifier = member->has_guest_modifier };

	part.pmu = mem_string(part.pmu);
	part.cpus = part.cpus ? mem_copy(part.cpus, sizeof(*part.cpus)) : NULL;
	part.attr.config = SLOTS;
	vec_push(&slots.parts, part);
	return slots;
}

/* Whether `other` goes into the group of `event`: all of a {} group, or the lone top-down events. */
static bool belongs(struct pmu_set *pmus, const struct event_list *list, const struct event *event,
		    const struct event *other)
{
	if (list->events.items[event->leader].group_name)
		return other->leader == event->leader;
	return !list->events.items[other->leader].group_name && topdown_has(pmus, other) &&
	       topdown_can_share(event, other);
}

/* Appends the group of the top-down event `index` to `out`, and marks its members as `moved`. */
static void move_group(struct pmu_set *pmus, struct event_list *list, size_t index, bool *moved,
		       struct event_list *out)
{
	struct event *events = list->events.items, *event = &events[index];
	size_t start = out->events.count;
	bool has_slots = false;

	vec_push(&out->events, topdown_leader(event));
	for (size_t i = event->leader; i < list->events.count; i++) {
		if (moved[i] || !belongs(pmus, list, event, &events[i]))
			continue;
		moved[i] = true;
		if (has_slots || !topdown_has(pmus, &events[i]) || !is_slots(&events[i])) {
			vec_push(&out->events, events[i]);
			continue;
		}
		has_slots = true;
		event_free(&out->events.items[start]);
		out->events.items[start] = events[i];
	}
	char *name = events[event->leader].group_name;

	if (!name && out->events.count > start + 1)
		name = mem_string("");
	for (size_t i = start; i < out->events.count; i++) {
		out->events.items[i].leader = start;
		out->events.items[i].group_name = i == start ? name : NULL;
		/* Small cores have ordinary events of these names, and no slots to lead them. */
		if (out->events.items[i].parts.count > 1)
			event_keep_part(&out->events.items[i], 0);
	}
}

/* The first top-down event in the group that `leader` leads, or the end of the list. */
static size_t find_in_group(struct pmu_set *pmus, const struct event_list *list, size_t leader)
{
	for (size_t i = leader; i < list->events.count && list->events.items[i].leader == leader; i++)
		if (topdown_has(pmus, &list->events.items[i]))
			return i;
	return list->events.count;
}

void topdown_regroup(struct pmu_set *pmus, struct event_list *list, size_t first)
{
	size_t count = list->events.count;
	AUTO_FREE bool *moved = NEW_ARRAY(bool, count);
	struct event_list out = { .last_parsed = list->last_parsed };

	for (size_t i = 0; i < count; i++) {
		struct event event = list->events.items[i];
		size_t found = i < first || moved[i] ? count : find_in_group(pmus, list, i);

		if (found < count)
			move_group(pmus, list, found, moved, &out);
		if (moved[i])
			continue;
		event.leader = out.events.count - (i - event.leader);
		vec_push(&out.events, event);
	}
	vec_free(&list->events);
	*list = out;
}

const char *topdown_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(level_one); i++)
		if (strcasecmp(name, level_one[i]) == 0)
			return level_one[i];
	return NULL;
}

void topdown_add_default(struct pmu_set *pmus, struct strbuf *events)
{
	struct pmu *pmu = find_pmu_with_slots(pmus);
	bool hybrid = pmu_set_cores(pmus)->count > 1;

	for (size_t i = 0; i < ARRAY_SIZE(level_one); i++)
		if (!pmu || !pmu_has_kernel_event(pmu, level_one[i]))
			return;
	for (size_t i = 0; i < ARRAY_SIZE(level_one); i++)
		strbuf_format(events, hybrid ? "%1$s%3$s/%2$s/" : "%s%s", i ? "," : "", level_one[i],
			      pmu->name);
}

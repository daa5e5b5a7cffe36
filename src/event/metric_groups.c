#include "event/metric_groups.h"

#include "base/file.h"
#include "event/topdown.h"

/* So many fit on any current core, even beside the NMI watchdog's counter. */
#define ALWAYS_FITS 4

struct packed_group {
	struct event_list members;
	bool is_topdown;
	size_t start; /* in the run's list */
};

struct packed_need {
	size_t group, member;
	size_t *index;
};

/* Events of one metric that go into one group, as indexes in its needs. */
typedef VEC(size_t) batch;

/* The kernel accepts a group that needs the watchdog's counter too, and then never runs it. */
size_t metric_groups_limit(void)
{
	return file_read_number(0, "/proc/sys/kernel/nmi_watchdog") > 0 ? ALWAYS_FITS : SIZE_MAX;
}

/* Its index, or the length of the list. */
static size_t find_event(const struct event_list *list, const struct event *event)
{
	size_t index = 0;

	while (index < list->events.count && !event_same(&list->events.items[index], event))
		index++;
	return index;
}

static bool can_group(const struct metric_groups *groups, const struct event *a, const struct event *b)
{
	bool is_topdown = topdown_has(groups->pmus, a);

	if (is_topdown != topdown_has(groups->pmus, b))
		return false;
	return is_topdown ? topdown_can_share(a, b) : !event_is_software(a) && event_same_pmus(a, b);
}

/* The group that the batch adds the fewest events to, or NULL if it is best off in a new one. */
static struct packed_group *find_group(struct metric_groups *groups, const struct event *needs,
				       const batch *wanted)
{
	struct packed_group *best = NULL;
	size_t fewest = wanted->count;

	vec_for_each(group, &groups->groups) {
		size_t size = group->members.events.count, added = 0;

		/* There is one counter for slots, so a second such group would halve the time of both. */
		if (group->is_topdown &&
		    can_group(groups, &needs[wanted->items[0]], group->members.events.items))
			return group;
		vec_for_each(need, wanted)
			added += find_event(&group->members, &needs[*need]) == size;
		if (added < fewest && (!added || size + added <= MAX(wanted->count, ALWAYS_FITS)) &&
		    (!groups->no_merge || event_is_software(&needs[wanted->items[0]]))) {
			best = group;
			fewest = added;
		}
	}
	return best;
}

static void place_batch(struct metric_groups *groups, struct event *needs, const batch *wanted,
			size_t *indexes)
{
	struct packed_group *group = find_group(groups, needs, wanted);
	const struct event *first = &needs[wanted->items[0]];

	if (!group) {
		group = vec_extend(&groups->groups, 1);
		group->is_topdown = topdown_has(groups->pmus, first);
		if (group->is_topdown)
			vec_push(&group->members.events, topdown_leader(first));
	}
	vec_for_each(need, wanted) {
		size_t member = find_event(&group->members, &needs[*need]);

		if (member < group->members.events.count)
			event_free(&needs[*need]);
		else
			vec_push(&group->members.events, needs[*need]);
		vec_push(&groups->needs,
			 (struct packed_need){ group - groups->groups.items, member, &indexes[*need] });
	}
}

/* A software event in a group of the user's may not be counted all the time. */
static bool use_own_event(struct metric_groups *groups, struct event *need, size_t *index)
{
	const struct event_list *list = groups->list;

	*index = find_event(list, need);
	if (!event_is_software(need) || *index == list->events.count ||
	    list->events.items[list->events.items[*index].leader].group_name)
		return false;
	event_free(need);
	return true;
}

void metric_groups_add(struct metric_groups *groups, struct event_list *needs, bool ungrouped,
		       size_t *indexes)
{
	struct event *events = needs->events.items;
	size_t count = needs->events.count, most = ungrouped ? 1 : groups->most_events;
	AUTO_FREE bool *placed = NEW_ARRAY(bool, count);

	for (size_t first = 0; first < count; first++) {
		AUTO_VEC batch wanted = { 0 };

		if (placed[first] || use_own_event(groups, &events[first], &indexes[first]))
			continue;
		vec_push(&wanted, first);
		for (size_t i = first + 1; i < count && wanted.count < most; i++) {
			if (placed[i] || !can_group(groups, &events[first], &events[i]))
				continue;
			placed[i] = true;
			vec_push(&wanted, i);
		}
		place_batch(groups, events, &wanted, indexes);
	}
	needs->events.count = 0;
}

static bool holds_all(const struct packed_group *host, const struct packed_group *group)
{
	vec_for_each(event, &group->members.events)
		if (find_event(&host->members, event) == host->members.events.count)
			return false;
	return true;
}

/* Empties a group if another has since grown to hold all of its events. */
static void fold_group(struct metric_groups *groups, size_t index)
{
	struct packed_group *group = &groups->groups.items[index];

	vec_for_each(host, &groups->groups) {
		if (host == group || !holds_all(host, group))
			continue;
		vec_for_each(need, &groups->needs) {
			if (need->group != index)
				continue;
			need->member = find_event(&host->members, &group->members.events.items[need->member]);
			need->group = host - groups->groups.items;
		}
		event_list_free(&group->members);
		return;
	}
}

void metric_groups_finish(struct metric_groups *groups)
{
	struct event_list *list = groups->list;

	for (size_t i = 0; i < groups->groups.count && !groups->no_merge; i++)
		fold_group(groups, i);
	vec_for_each(group, &groups->groups) {
		bool is_group = group->members.events.count > 1;

		group->start = list->events.count;
		vec_for_each(event, &group->members.events) {
			event->leader = group->start;
			event->weak_group = is_group && !group->is_topdown;
			vec_push(&list->events, *event);
		}
		if (is_group)
			list->events.items[group->start].group_name = mem_string("");
		vec_free(&group->members.events);
	}
	vec_for_each(need, &groups->needs)
		*need->index = groups->groups.items[need->group].start + need->member;
	vec_free(&groups->groups);
	vec_free(&groups->needs);
}

#include "collect/event_set.h"

#include <sys/ioctl.h>

#include "base/log.h"

static bool is_planned(const struct event_set_plan *plan, size_t event)
{
	return !plan->skip || !plan->skip[event];
}

size_t event_set_descriptors(const struct event_set_plan *plan)
{
	size_t count = 0;

	for (size_t event = plan->first; event < plan->end; event++)
		count += is_planned(plan, event) ? plan->events->events.items[event].parts.count : 0;
	return count;
}

/* The descriptor of the event that leads this one's group, or its latest part, on the same PMU; or -1. */
static int find_leader(const struct event_set *set, const struct event_list *list,
		       const struct open_event *member)
{
	size_t group = list->events.items[member->event].leader;

	for (size_t i = set->events.count;
	     i-- && list->events.items[set->events.items[i].event].leader == group;)
		if (set->events.items[i].leads && set->events.items[i].part == member->part)
			return set->events.items[i].fd;
	return -1;
}

static struct error *open_in_group(const struct event_set_plan *plan, struct event_site site,
				   struct open_event *open)
{
	struct perf_event_attr attr =
		plan->sampling_attr ? plan->sampling_attr(plan, open->event, open->part)
				    : attr_for_counting(plan->events, open->event, open->part, plan->context);

	/* A member takes over as leader where the machine lacks those before it. */
	if (site.group_fd < 0) {
		attr.disabled = 1;
		attr.enable_on_exec = plan->context.starts_on_exec;
	}
	TRY(event_open(&plan->events->events.items[open->event], &attr, site, &open->fd));
	open->leads = site.group_fd < 0;
	return NULL;
}

static struct error *open_part(struct event_set *set, const struct event_set_plan *plan,
			       struct event_site site, struct open_event *open)
{
	const struct event *event = &plan->events->events.items[open->event];

	if (event->parts.items[open->part].uncore && (site.pid != -1 || plan->no_uncore))
		return NULL;
	site.group_fd = find_leader(set, plan->events, open);
	struct error *err = open_in_group(plan, site, open);

	if (err && site.group_fd >= 0 && event->weak_group) {
		error_free(err);
		site.group_fd = -1;
		err = open_in_group(plan, site, open);
	}
	if (!err || plan->sampling_attr ||
	    !(event_open_unsupported(err) || (event->optional && err->code == EINVAL)))
		return err;
	log_verbose("%s", err->message);
	error_free(err);
	return NULL;
}

/*
 * A thread and a child that has inherited all of its events trade them at a switch, and a member cannot join
 * a leader that has gone to the child. An event that is not inherited stops that. Returns it, or -1.
 */
static int keep_leaders_in_place(const struct event_set_plan *plan, struct event_site site)
{
	if (site.pid <= 0 || site.is_cgroup || !plan->context.inherit || plan->context.starts_on_exec)
		return -1;
	for (size_t event = plan->first; event < plan->end; event++)
		if (plan->events->events.items[event].leader != event)
			return event_open_clock(site.pid);
	return -1;
}

struct error *event_set_open(struct event_set *set, const struct event_set_plan *plan, struct event_site site)
{
	AUTO_CLOSE int anchor = keep_leaders_in_place(plan, site);

	set->follows_task = site.cpu < 0;
	for (size_t index = plan->first; index < plan->end; index++) {
		const struct event *event = &plan->events->events.items[index];

		for (size_t part = 0; part < event->parts.count && is_planned(plan, index); part++) {
			const struct cpuset *cpus = event->parts.items[part].cpus;
			struct open_event open = { .event = index, .part = part, .fd = -1 };

			if (cpus && !set->follows_task && !cpuset_has(cpus, site.cpu))
				continue;
			struct error *err = open_part(set, plan, site, &open);

			if (err) {
				event_set_close(set);
				return err;
			}
			vec_push(&set->events, open);
		}
	}
	return NULL;
}

static void split_group(struct event_list *list, size_t first, size_t end)
{
	struct event_set_plan plan = {
		.events = list, .first = first, .end = end, .context.starts_on_exec = true
	};
	AUTO_VALUE(event_set_close) struct event_set trial = { 0 };
	struct event *events = list->events.items;

	/* Whatever fails here fails again, and is reported, when the events are opened in earnest. */
	error_free(event_set_open(&trial, &plan, (struct event_site){ .cpu = -1 }));
	vec_for_each(open, &trial.events) {
		if (!open->leads || events[open->event].leader == open->event)
			continue;
		events[open->event].group_name = mem_string("");
		for (size_t i = open->event; i < end; i++)
			events[i].leader = open->event;
	}
}

void event_set_split_weak_groups(struct event_list *list)
{
	for (size_t first = 0, end = 0; first < list->events.count; first = end) {
		end = first + 1;
		while (end < list->events.count && list->events.items[end].leader == first)
			end++;
		if (end > first + 1 && list->events.items[first].weak_group)
			split_group(list, first, end);
	}
}

struct error *event_set_enable(const struct event_set *set)
{
	vec_for_each(open, &set->events)
		if (open->leads && ioctl(open->fd, PERF_EVENT_IOC_ENABLE, 0))
			return error_system(errno, "cannot enable a counter");
	return NULL;
}

/* False for a pinned event that lost its counter. */
static bool read_change(struct open_event *open, struct reading *change)
{
	struct reading now;

	if (read(open->fd, &now, sizeof(now)) != sizeof(now))
		return false;
	*change = (struct reading){ now.value - open->last.value, now.enabled - open->last.enabled,
				    now.running - open->last.running };
	open->last = now;
	return true;
}

void event_set_skip(struct event_set *set)
{
	struct reading change;

	vec_for_each(open, &set->events)
		read_change(open, &change);
}

void event_set_read(struct event_set *set, struct count *values)
{
	struct reading sum = { 0 }, change;

	vec_for_each(open, &set->events) {
		struct count *count = &values[open->event];
		bool more_parts = open < &vec_last(&set->events) && open[1].event == open->event;

		if (open->fd < 0) {
			count->state = count->state ?: COUNT_NOT_SUPPORTED;
		} else if (read_change(open, &change)) {
			count->state = count->state == COUNT_NOT_COUNTED ? count->state : COUNT_MEASURED;
			sum = (struct reading){ sum.value + change.value, MAX(sum.enabled, change.enabled),
						sum.running + change.running };
		} else {
			count->state = COUNT_NOT_COUNTED;
		}
		/* A task is on one kind of core at a time, so its parts share a time enabled: scale once. */
		if (!more_parts || !set->follows_task) {
			count_add(count, sum);
			sum = (struct reading){ 0 };
		}
	}
}

void event_set_close(struct event_set *set)
{
	vec_for_each(open, &set->events)
		close_fd(&open->fd);
	vec_free(&set->events);
}

#include "collect/prog_events.h"

static struct error *open_cpu(struct prog_events *events, int cpu)
{
	AUTO_VALUE(event_set_close) struct event_set set = { 0 };

	TRY(event_set_open(&set, &events->plan, (struct event_site){ .pid = -1, .cpu = cpu }));
	TRY(events->bind(events->context, cpu, &set));
	TRY(event_set_enable(&set));
	set = MOVE_LEAVING(events->sets.items[cpu], set);
	return NULL;
}

static struct error *on_hotplug(void *context, int cpu, bool online)
{
	struct prog_events *events = context;

	if (!online || !cpuset_has(&events->request->target->cpus, cpu))
		return NULL;
	/* ENODEV: it has gone again, and another announcement will follow. */
	return error_unless(open_cpu(events, cpu), ENODEV);
}

struct error *prog_events_open(struct prog_events *events)
{
	const struct target *target = events->request->target;
	struct cpuset online;

	events->shares = NEW_ARRAY(double, events->plan.end + 1);
	vec_extend(&events->sets, cpuset_end(&target->cpus));
	events->hotplug = hotplug_watch(events->request->loop, on_hotplug, events);
	TRY(target_online_cpus(target, &online));
	TRY(event_open_reserve(cpuset_count(&online) * (event_set_descriptors(&events->plan) + 1)));
	cpuset_for_each(cpu, &online)
		TRY(open_cpu(events, cpu));
	return NULL;
}

void prog_events_read(struct prog_events *events)
{
	AUTO_FREE struct count *sums = NEW_ARRAY(struct count, events->plan.end + 1);

	vec_for_each(set, &events->sets)
		event_set_read(set, sums);
	for (size_t event = 0; event < events->plan.end; event++) {
		const struct reading *times = &sums[event].raw;

		if (sums[event].state != COUNT_MEASURED)
			events->shares[event] = -1;
		else
			events->shares[event] = times->running < times->enabled
							? (double)times->running / (double)times->enabled
							: 1;
	}
}

void prog_events_close(struct prog_events *events)
{
	hotplug_close(events->hotplug);
	vec_for_each(set, &events->sets)
		event_set_close(set);
	vec_free(&events->sets);
	free(events->shares);
}

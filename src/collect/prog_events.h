/* Events that stay open and enabled on each of the target's online CPUs, for probes or for sampling. */
#pragma once

#include "collect/counter.h"
#include "collect/event_set.h"
#include "collect/hotplug.h"

/* All zero, but for the first four. */
struct prog_events {
	const struct counter_request *request;
	struct event_set_plan plan;
	/* Called with a CPU's new events, before its old ones are closed. */
	struct error *(*bind)(void *context, int cpu, const struct event_set *set);
	void *context;

	VEC(struct event_set) sets; /* by CPU */
	struct hotplug *hotplug;
	/* By event: its share of a counter between the last two reads. Negative if it has none. */
	double *shares;
};

MUST_CHECK struct error *prog_events_open(struct prog_events *events);
void prog_events_read(struct prog_events *events);
void prog_events_close(struct prog_events *events);

/*
 * Packs the events of metrics into groups. The events of one metric on one PMU go together, so that their
 * ratio holds under multiplexing, and metrics that have events in common share a group while it stays small.
 */
#pragma once

#include "event/metric_plan.h"

struct metric_groups {
	/* Set by the caller. */
	struct pmu_set *pmus;
	struct event_list *list; /* the run's; its software events are used, not counted again */
	bool no_merge;
	size_t most_events; /* in a group; the kernel's own limit also holds, since the groups are weak */

	VEC(struct packed_group) groups;
	VEC(struct packed_need) needs;
};

/* What `most_events` should be on this machine. */
size_t metric_groups_limit(void);
/* Takes the events of `needs`. metric_groups_finish() writes where each has gone to `indexes`. */
void metric_groups_add(struct metric_groups *groups, struct event_list *needs, bool ungrouped,
		       size_t *indexes);
/* Appends the groups to the list, and frees the rest. */
void metric_groups_finish(struct metric_groups *groups);

/* The events of a list, opened at one site: a CPU, a thread, or a cgroup on a CPU. */
#pragma once

#include "collect/event_open.h"
#include "event/attr.h"
#include "model/counts.h"

/* Which events to open, and how. */
struct event_set_plan {
	struct event_list *events;
	size_t first, end; /* the range of the list */
	const bool *skip;  /* by event, or NULL: those that the caller counts in another way */
	struct attr_context context;
	bool no_uncore; /* the counts go to tasks or cgroups, though the site is a CPU */
	/* Set for sampling: it stands in for attr_for_counting(), and an unsupported event is an error. */
	struct perf_event_attr (*sampling_attr)(const struct event_set_plan *plan, size_t event, size_t part);
};

struct open_event {
	size_t event, part;
	int fd; /* -1 if the machine cannot count it here */
	bool leads;
	struct reading last;
};

/* All zero is an empty one. */
struct event_set {
	VEC(struct open_event) events;
	bool follows_task;
};

/* The most descriptors that one set needs. */
size_t event_set_descriptors(const struct event_set_plan *plan);
/* The first member of a group that opens leads it. After a failure the set is empty. */
MUST_CHECK struct error *event_set_open(struct event_set *set, const struct event_set_plan *plan,
					struct event_site site);
/*
 * Splits each weak group that the PMU cannot hold, by a trial on this thread. Arm's driver leaves a disabled
 * leader out of its check unless that waits for an exec, and so accepts a group that can never run.
 */
void event_set_split_weak_groups(struct event_list *list);
MUST_CHECK struct error *event_set_enable(const struct event_set *set);
/* Drops what was counted since the last read. */
void event_set_skip(struct event_set *set);
/* Adds what was counted since the last read to `values`, which has a count for each event of the list. */
void event_set_read(struct event_set *set, struct count *values);
void event_set_close(struct event_set *set);

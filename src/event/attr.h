/* The perf_event_attr that an event is opened with. */
#pragma once

#include "event/event.h"

/* How a run opens its events. */
struct attr_context {
	bool inherit;	     /* new threads and children are counted too */
	bool starts_on_exec; /* the launched command's exec starts the counting, and nothing else does */
};

/*
 * Leaders and lone events come out disabled and members enabled; only the former get enable_on_exec. Each is
 * read on its own, in a group too: its value, time enabled and time running.
 */
struct perf_event_attr attr_for_counting(const struct event_list *list, size_t event, size_t part,
					 struct attr_context context);

/* cpu-clock or task-clock, which count nanoseconds. */
static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

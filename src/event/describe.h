/* Events and their attrs as text, in perf's words. */
#pragma once

#include "event/attr.h"

struct described_event {
	const char *name;
	const struct perf_event_attr *attr; /* NULL for one that no PMU counts */
	size_t leader;		/* index of its group's leader, or its own; members follow their leader */
	const char *group_name; /* of a leader, or NULL */
	bool is_recorded;	/* so its numbers may mean something else on this machine */
};

/* The fields that are not zero, as `perf -vv` prints them. */
void describe_attr(const struct perf_event_attr *attr, FILE *out);
/* As `perf evlist` does. `form` is the letter of its option, v, g or F, or 0. */
void describe_events(const struct described_event *events, size_t count, char form, FILE *out);
/* The same for events as they are opened for counting. */
void describe_counting(const struct event_list *list, struct attr_context context, char form, FILE *out);

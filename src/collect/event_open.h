/* perf_event_open for both engines, with perf's fallbacks, and errors that name a remedy. */
#pragma once

#include "event/event.h"

/* The arguments of the system call. */
struct event_site {
	pid_t pid; /* a thread, -1 for all, or with `is_cgroup` the descriptor of a cgroup's folder */
	int cpu;   /* -1 for any */
	int group_fd;
	bool is_cgroup;
};

/*
 * Opens `attr`, which was made from `event`, and sets the event's filter. -vv prints both. Where the kernel
 * allows only user mode, `event` and `attr` are changed to that; for :P, `attr` keeps the precision that
 * worked. `event` is NULL for an event of tally's own, such as a dummy. The error's code is the kernel's.
 */
MUST_CHECK struct error *event_open(struct event *event, struct perf_event_attr *attr, struct event_site site,
				    int *fd);
/* Opens the first event of `text`, disabled, and closes it again. */
MUST_CHECK struct error *event_open_try(const char *text, struct event_site site);
/* A counter of the thread's CPU time, which its children do not inherit. Returns the descriptor, or -1. */
int event_open_clock(pid_t tid);
/* Whether an error of event_open() means that this machine has no such counter. */
bool event_open_unsupported(const struct error *err);
/* Raises the limit on descriptors so that `count` more fit, or says how many are needed. */
MUST_CHECK struct error *event_open_reserve(size_t count);

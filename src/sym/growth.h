/*
 * Notes when files grow. A perf map's lines carry no times, and only by these can two functions that had one
 * address in turn be told apart. A thread waits on inotify, so files that stay as they are cost nothing.
 * Any thread may call these.
 */
#pragma once

#include <pthread.h>

#include "base/vec.h"

/* What lies at `offset` and beyond was written at about `time` (CLOCK_MONOTONIC), or later. */
struct growth_mark {
	u64 offset;
	u64 time;
};

typedef VEC(struct growth_mark) growth_marks;

/* Initialise `lock`; the rest starts as zero. */
struct growth_watcher {
	pthread_mutex_t lock;
	VEC(struct growth *) files;
	bool is_running;
	int events_fd, stop_fd;
	pthread_t thread;
};

/* `fd` is borrowed until growth_forget(). What the file already holds counts as old. */
struct growth *growth_watch(struct growth_watcher *watcher, int fd);
/* The latest marks, in order of offset, for the caller to free. */
growth_marks growth_history(struct growth *growth);
void growth_forget(struct growth *growth);
void growth_watcher_free(struct growth_watcher *watcher);

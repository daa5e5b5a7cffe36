/*
 * A live run blocks the signals that end it, and cannot read them while it waits for the reader of a pipe or
 * a terminal. That descriptor is shared, so it cannot be made non-blocking. Instead a timer looks in on the
 * waiting thread. If tally has been asked to end and the wait goes on for some seconds more, the descriptor
 * is replaced by one on which this call, and every later one, fails at once.
 */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "base/cleanup.h"

struct stall_guard {
	int fd;
	bool has_timer;
	timer_t timer;
	volatile int idle_seconds; /* set it to 0 when there is progress */
	volatile bool gave_up;
};

/* Both are safe in a signal handler. */
void stall_guard_start(struct stall_guard *guard, int fd);
void stall_guard_stop(struct stall_guard *guard);

/* Guards this thread's use of `fd` until the end of the scope. */
#define STALL_GUARD(name, fd)                                 \
	AUTO_VALUE(stall_guard_stop) struct stall_guard name; \
	stall_guard_start(&(name), fd)

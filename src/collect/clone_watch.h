/*
 * Tells when a thread is past any clone() that it was in at some moment. A child inherits events early in
 * that call and is recorded at its end, and its parent may wait for a CPU in between, so no time on the clock
 * is long enough.
 */
#pragma once

#include <sys/types.h>

#include "base/map.h"

/* All zero is an empty one. */
struct clone_watch {
	struct map clocks; /* by thread: the descriptor of an event that counts its CPU time, plus one */
};

/* How far a thread had got at one look. */
struct clone_look {
	bool at_rest; /* asleep, stopped or gone */
	u64 cpu_time; /* otherwise */
};

struct clone_look clone_watch_look(struct clone_watch *watch, pid_t tid);
/* Whether a clone() that was under way at the first look has ended by the second. They may be the same. */
bool clone_watch_passed(struct clone_look first, struct clone_look second);
void clone_watch_free(struct clone_watch *watch);

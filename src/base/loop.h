/* The event loop of a live run: descriptors and timers, on one thread. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* An error ends loop_run(), which returns it. */
typedef struct error *loop_handler(void *context);

struct loop_source {
	int fd;	      /* -1 for a timer */
	u64 deadline; /* timers: by clock_now() */
	u64 period;   /* timers: 0 fires once */
	loop_handler *handler;
	void *context;
};

/* All zero is an empty loop. Handlers may add and forget sources. */
struct loop {
	VEC(struct loop_source) sources;
	bool stopped;
};

/* Calls `handler` whenever `fd` is readable or has hung up. The descriptor is borrowed. */
void loop_watch(struct loop *loop, int fd, loop_handler *handler, void *context);
/* Calls `handler` after `delay` ns and then every `period` ns, without drift. Missed ticks are not made up.
 */
void loop_timer(struct loop *loop, u64 delay, u64 period, loop_handler *handler, void *context);
/* Drops every source with this handler and context. */
void loop_forget(struct loop *loop, loop_handler *handler, const void *context);
/* Runs until loop_stop() or an error. It can be run again afterwards. */
MUST_CHECK struct error *loop_run(struct loop *loop);
void loop_stop(struct loop *loop);
void loop_free(struct loop *loop);

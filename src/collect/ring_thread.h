/*
 * Runs a loop on a thread of its own, and passes batches from there to the main thread. While the thread is
 * paused, the main thread may use all that it works on.
 */
#pragma once

#include <pthread.h>

#include "base/loop.h"
#include "records/batch.h"

struct ring_thread {
	struct loop *loop;
	int ready_fd; /* readable when there are batches, or the loop has failed */
	int pause_fd;
	bool running;
	pthread_t thread;

	pthread_mutex_t lock; /* for the rest */
	batch_list ready;
	struct error *failure;
};

/* It starts out paused. ring_thread_close() accepts it after a failure. */
MUST_CHECK struct error *ring_thread_open(struct ring_thread *thread, struct loop *loop);
MUST_CHECK struct error *ring_thread_resume(struct ring_thread *thread);
void ring_thread_pause(struct ring_thread *thread);
void ring_thread_put(struct ring_thread *thread, struct batch *batch);
/* Gives the batches that are ready, and the error that ended the loop, if one has. */
MUST_CHECK struct error *ring_thread_take(struct ring_thread *thread, batch_list *out);
void ring_thread_close(struct ring_thread *thread);

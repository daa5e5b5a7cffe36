/* Runs a loop on a thread of its own. While it is paused, its owner may use all that the loop works on. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/loop.h"

/* All zero, but for the first three. */
struct loop_thread {
	struct loop *loop;
	const char *name;
	int niceness; /* if below 0, it is asked for; only root gets it */

	int failed_fd; /* readable once a handler's error has ended the loop */
	int pause_fd;
	bool open, running, has_thread;
	sem_t resumed, paused;
	pthread_t thread;
	struct error *failure;
};

/* It starts out paused. */
MUST_CHECK struct error *loop_thread_open(struct loop_thread *thread);
MUST_CHECK struct error *loop_thread_resume(struct loop_thread *thread);
/* Waits for the running handler to return. Gives the error that ended the loop, if one has. */
MUST_CHECK struct error *loop_thread_pause(struct loop_thread *thread);
/* Accepts it in any state. */
void loop_thread_close(struct loop_thread *thread);

/* Starts a background thread that takes no signals, whatever the state of the one that starts it. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

static inline bool thread_start(pthread_t *thread, void *(*body)(void *context), void *context)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	bool started = !pthread_create(thread, NULL, body, context);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return started;
}

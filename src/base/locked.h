/* Holds a mutex until the end of the scope. */
#pragma once

#include <pthread.h>

static inline void unlock_guard(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define LOCKED(mutex)                                                             \
	__attribute__((cleanup(unlock_guard), unused)) pthread_mutex_t *locked_ = \
		(pthread_mutex_lock(mutex), (mutex))

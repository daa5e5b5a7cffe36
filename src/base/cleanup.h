/* Scope guards, so that an early return leaks nothing. A type's own guard sits next to its free function. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* AUTO(x_free) struct x *x = ...; frees at scope exit. */
#define AUTO(release) __attribute__((cleanup(release##_guard)))

/* Lets AUTO(release) guard a `type *`. */
#define DEFINE_AUTO(type, release)                         \
	static inline void release##_guard(type **pointer) \
	{                                                  \
		if (*pointer)                              \
			release(*pointer);                 \
	}

/* For a struct held by value, whose release function takes its address. */
#define AUTO_VALUE(release) __attribute__((cleanup(release)))

static inline void free_guard(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd if it is open, and leaves -1 there. */
static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

DEFINE_AUTO(FILE, fclose)
DEFINE_AUTO(DIR, closedir)

#define AUTO_FREE AUTO(free)
#define AUTO_CLOSE AUTO_VALUE(close_fd)
#define AUTO_FCLOSE AUTO(fclose)
#define AUTO_CLOSEDIR AUTO(closedir)

/* Hands a guarded pointer or descriptor over to a new owner. */
#define MOVE(pointer) MOVE_LEAVING(pointer, NULL)
#define MOVE_FD(fd) MOVE_LEAVING(fd, -1)
#define MOVE_LEAVING(variable, empty)                     \
	({                                                \
		__typeof__(variable) moved_ = (variable); \
		(variable) = (empty);                     \
		moved_;                                   \
	})

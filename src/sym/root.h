/* Processes' root folders, held open. sym/dso.h has what other modules use. Any thread may call these. */
#pragma once

#include <pthread.h>

#include "sym/dso.h"

struct root {
	int fd;
	int namespace_fd; /* without it, the mounts below the root go with the namespace's last process */
	u64 mount, inode;
	int references;
	struct roots *roots;
};

DEFINE_AUTO(struct root, root_release)

struct roots {
	pthread_mutex_t lock;
	VEC(struct root *) held;
	struct root *own; /* NULL without /proc */
	u64 next_search;  /* by clock_now() */
};

void roots_init(struct roots *roots);
void roots_free(struct roots *roots);

/* A thread of the process that has not exited, since /proc shows no files for one that has. 0 if none. */
pid_t live_thread_of(pid_t pid);
struct root *roots_of_process(struct roots *roots, pid_t pid);
/* Whether a root is tally's own, or unknown. */
bool root_is_own(const struct root *root);

/* A reference to the first root that passes `test`, among those held and then those of all live processes. */
struct root *roots_search(struct roots *roots, bool (*test)(const struct root *root, void *context),
			  void *context);

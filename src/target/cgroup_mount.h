/* Finds the hierarchy that a cgroup controller belongs to, and opens paths of any length in it. */
#pragma once

#include "base/error.h"

struct cgroup_mount {
	char *point;
	char *root;	  /* the cgroup that is mounted, as /proc/PID/cgroup would name it */
	int hierarchy_id; /* the kernel's number for it: 0 for v2 */
	int fd;
};

/* The v1 hierarchy that has `controller`, else v2, through the mount that shows the most of it. */
MUST_CHECK struct error *cgroup_mount_open(const char *controller, struct cgroup_mount *out);
void cgroup_mount_close(struct cgroup_mount *mount);
/* As openat() from the mount, with O_CLOEXEC, and for paths past PATH_MAX too. An empty path is the mount. */
int cgroup_mount_open_path(const struct cgroup_mount *mount, const char *path, int flags);
/*
 * Where a task is in this hierarchy: a path below the mount with no leading slash, which is empty for the
 * mount itself. The caller frees it. NULL if the task is gone, or lies outside the mount.
 */
char *cgroup_mount_path_of_task(const struct cgroup_mount *mount, pid_t tid);

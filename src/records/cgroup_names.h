/* The path and the container behind each cgroup id in the samples, kept for a while after both have gone. */
#pragma once

#include "base/util.h"

struct cgroup_name {
	char *path;	 /* with a leading slash; NULL if unknown */
	char *container; /* of it or of an ancestor; NULL if there is none */

	bool looked_up, settled;
	u64 last_used;
};

struct cgroup_names;

/* If `live`, it also looks in this machine's cgroup hierarchy and at its container runtimes. */
struct cgroup_names *cgroup_names_new(bool live);
void cgroup_names_free(struct cgroup_names *names);
/* From a PERF_RECORD_CGROUP. */
void cgroup_names_add(struct cgroup_names *names, u64 id, const char *path, u64 time);
/* Ask at a cgroup's first sample, while it is there, and again later: runtimes give names late. Borrowed. */
const struct cgroup_name *cgroup_names_get(struct cgroup_names *names, u64 id, u64 time);
void cgroup_names_forget(struct cgroup_names *names, u64 time);

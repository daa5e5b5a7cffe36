/* The cgroups that -G and --container stand for, kept current as containers restart. */
#pragma once

#include "target/cgroup.h"
#include "target/target.h"

/* A range of the events, and the cgroup in which to sample them. */
struct scope_part {
	size_t first_event, end_event;
	struct cgroup *cgroup; /* NULL for the whole machine */
};

struct scope_newcomer {
	u64 id;
	u64 deadline; /* for finding it, and its container's name */
};

/* All zero until scope_open(). */
struct scope {
	const struct target *target;
	size_t event_count;
	struct cgroup_tree *tree;     /* NULL if no cgroup was chosen */
	bool by_event;		      /* -G gives the events different cgroups */
	VEC(struct scope_part) parts; /* no task is in two of them for one event */
	VEC(struct scope_newcomer) newcomers;
	bool has_gap;		/* some may have been made unannounced */
	u64 next_scan, scanned; /* the latter is the highest id that a scan for those has found */
};

/* A cgroup or a container that is not there is an error. */
MUST_CHECK struct error *scope_open(struct scope *scope, const struct target *target, size_t event_count);
/* A cgroup has been made. */
void scope_notice(struct scope *scope, u64 id);
/* Looks at the new cgroups. True if that has changed `parts`. */
bool scope_update(struct scope *scope);
void scope_close(struct scope *scope);

/*
 * The tree of cgroups in the hierarchy that perf events follow: v1's perf_event hierarchy where one is
 * mounted, else v2. It starts from a scan, and is kept current by whoever hears of changes.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "target/cgroup_mount.h"
#include "target/container.h"

struct cgroup {
	u64 id; /* the directory's inode number, which is the id that BPF and perf records give */
	struct cgroup *parent; /* NULL for the root */
	char *path;	  /* below the mount, as perf prints it: no leading slash, and "/" for the root */
	const char *name; /* the last part of `path`; empty for the root */
	size_t children;
	bool removed;
	void *user; /* for the tree's user */

	/* Behind cgroup_container(). */
	struct container *container;
	bool container_settled;
	u64 first_asked_ns;

	/* Behind cgroup_cpu_read(). */
	struct map throttled_before; /* by a hash of each folder that has limited it */
	u64 throttled_ns;
};

struct cgroup_tree {
	const char *mount;
	bool v1;
	int hierarchy_id; /* the kernel's number for it: 0 for v2 */
	struct cgroup *root;
	struct map by_id;
	struct container_index *containers;

	struct cgroup_mount source;
	u64 next_rescan_ns;
};

/* Finds the hierarchy. The tree holds only the root at first. */
MUST_CHECK struct error *cgroup_tree_open(struct cgroup_tree **out);
void cgroup_tree_close(struct cgroup_tree *tree);
DEFINE_AUTO(struct cgroup_tree, cgroup_tree_close)

/* Adds every cgroup below `top` that is not in the tree yet. Those that come and go meanwhile are no error.
 */
MUST_CHECK struct error *cgroup_tree_scan_below(struct cgroup_tree *tree, struct cgroup *top);

MUST_CHECK static inline struct error *cgroup_tree_scan(struct cgroup_tree *tree)
{
	return cgroup_tree_scan_below(tree, tree->root);
}

/* How many cgroups there are below an open one, at any depth. 0 under v1, which does not say. */
size_t cgroup_count_below(int folder);
/* Adds one that was just made, or returns it if it is known. NULL if its parent is not in the tree. */
struct cgroup *cgroup_tree_add(struct cgroup_tree *tree, u64 id, u64 parent_id, const char *name);
/*
 * Finds, or adds with its ancestors, the cgroup that a user named. A leading slash or the mount may precede
 * it.
 */
MUST_CHECK struct error *cgroup_tree_find_path(struct cgroup_tree *tree, const char *path,
					       struct cgroup **out);
/*
 * Finds, or adds with its ancestors, a cgroup known only by id. NULL if it is gone or lies outside the mount.
 */
struct cgroup *cgroup_tree_find_id(struct cgroup_tree *tree, u64 id);
/* Frees a cgroup that has no children in the tree. */
void cgroup_tree_forget(struct cgroup_tree *tree, struct cgroup *cgroup);

/* Its path as cgroup_mount_open_path() takes it. */
static inline const char *cgroup_relative_path(const struct cgroup *cgroup)
{
	return cgroup->parent ? cgroup->path : "";
}

/* Opens its directory, at any depth, for PERF_FLAG_PID_CGROUP. -1 with errno set. */
int cgroup_open(const struct cgroup_tree *tree, const struct cgroup *cgroup);
/* Whether it is still there, and has no task of its own. */
bool cgroup_is_empty(const struct cgroup_tree *tree, const struct cgroup *cgroup);
/*
 * The container whose own cgroup this is, or NULL. Call it when the cgroup is first seen, and again while
 * `container_settled` is false: a name once found is kept, though the runtime forgets it. Borrowed.
 */
const struct container *cgroup_container(struct cgroup_tree *tree, struct cgroup *cgroup);
/* The container of this cgroup or of its nearest ancestor that has one, or NULL. Borrowed. */
const struct container *cgroup_enclosing_container(struct cgroup_tree *tree, struct cgroup *cgroup);

/* cgroup_tree_scan(): lists only the folders that have subfolders, and holds two descriptors at most. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "target/cgroup.h"

enum {
	LINKS_OF_A_LEAF = 2 /* a folder has one more for each subfolder */
};

struct scan {
	struct cgroup_tree *tree;
	VEC(struct cgroup *) pending;
	DIR *folder; /* of `listed` */
	const struct cgroup *listed;
};

static void scan_free(struct scan *scan)
{
	vec_free(&scan->pending);
	if (scan->folder)
		closedir(scan->folder);
}

/* Stepping down from the last folder keeps a long chain from costing the square of its depth. */
static bool enter(struct scan *scan, const struct cgroup *cgroup)
{
	int fd = scan->folder && cgroup->parent == scan->listed
			 ? openat(dirfd(scan->folder), cgroup->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
			 : cgroup_open(scan->tree, cgroup);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder) {
		close_fd(&fd);
		return false;
	}
	if (scan->folder)
		closedir(scan->folder);
	scan->folder = folder;
	scan->listed = cgroup;
	return true;
}

static void add_children(struct scan *scan)
{
	struct stat status;

	for (const struct dirent *entry; (entry = readdir(scan->folder));) {
		if (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") ||
		    text_equal(entry->d_name, ".."))
			continue;
		struct cgroup *child =
			cgroup_tree_add(scan->tree, entry->d_ino, scan->listed->id, entry->d_name);

		if (fstatat(dirfd(scan->folder), child->name, &status, 0) == 0 &&
		    status.st_nlink > LINKS_OF_A_LEAF)
			vec_push(&scan->pending, child);
	}
}

struct error *cgroup_tree_scan(struct cgroup_tree *tree)
{
	AUTO_VALUE(scan_free) struct scan scan = { .tree = tree };

	vec_push(&scan.pending, tree->root);
	while (scan.pending.count) {
		const struct cgroup *cgroup = scan.pending.items[--scan.pending.count];

		if (enter(&scan, cgroup))
			add_children(&scan);
		else if (errno != ENOENT && errno != ENODEV && errno != EACCES)
			return error_system(errno, "cannot list cgroup '%s'", cgroup->path);
	}
	return NULL;
}

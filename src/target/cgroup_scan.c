/* Scanning lists only the folders that have subfolders, and holds two descriptors at most. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "target/cgroup.h"

enum {
	LINKS_OF_A_LEAF = 2, /* a folder has one more for each subfolder */
	MANY_CHILDREN = 32,  /* from here, asking about them together costs less than asking each */
};

struct scan {
	struct cgroup_tree *tree;
	VEC(struct cgroup *) pending, children;
	DIR *folder; /* of `listed` */
	const struct cgroup *listed;
};

static void scan_free(struct scan *scan)
{
	vec_free(&scan->pending);
	vec_free(&scan->children);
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

static const struct dirent *next_child(DIR *folder)
{
	const struct dirent *entry;

	while ((entry = readdir(folder)) &&
	       (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")))
		;
	return entry;
}

/* A second listing shows that none of the children had gone, and left its place in the count to another. */
static bool are_all_leaves(struct scan *scan)
{
	const struct dirent *entry;

	if (scan->children.count < MANY_CHILDREN ||
	    cgroup_count_below(dirfd(scan->folder)) != scan->children.count)
		return false;
	rewinddir(scan->folder);
	vec_for_each(child, &scan->children)
		if (!(entry = next_child(scan->folder)) || entry->d_ino != (*child)->id)
			return false;
	return true;
}

static void add_children(struct scan *scan)
{
	struct stat status;

	scan->children.count = 0;
	for (const struct dirent *entry; (entry = next_child(scan->folder));)
		vec_push(&scan->children,
			 cgroup_tree_add(scan->tree, entry->d_ino, scan->listed->id, entry->d_name));
	if (are_all_leaves(scan))
		return;
	vec_for_each(child, &scan->children)
		if (fstatat(dirfd(scan->folder), (*child)->name, &status, 0) == 0 &&
		    status.st_nlink > LINKS_OF_A_LEAF)
			vec_push(&scan->pending, *child);
}

size_t cgroup_count_below(int folder)
{
	AUTO_CLOSE int fd = openat(folder, "cgroup.stat", O_RDONLY | O_CLOEXEC);
	char text[64] = "";
	const char *number =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? text_after(text, "nr_descendants ") : NULL;

	return number ? strtoul(number, NULL, 10) : 0;
}

struct error *cgroup_tree_scan_below(struct cgroup_tree *tree, struct cgroup *top)
{
	AUTO_VALUE(scan_free) struct scan scan = { .tree = tree };

	vec_push(&scan.pending, top);
	while (scan.pending.count) {
		const struct cgroup *cgroup = scan.pending.items[--scan.pending.count];

		if (enter(&scan, cgroup))
			add_children(&scan);
		else if (errno != ENOENT && errno != ENODEV && errno != EACCES)
			return error_system(errno, "cannot list cgroup '%s'", cgroup->path);
	}
	return NULL;
}

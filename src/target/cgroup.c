#include "target/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* How long after making a cgroup a runtime may take to write its files. */
#define NAMING_GRACE (5 * NS_PER_SECOND)

enum {
	FILEID_KERNFS = 0xfe,
	/* Rescans for an unknown id take at most one part in this many of the time. */
	RESCAN_SHARE = 20,
};

/* The path lives in the same allocation. */
static struct cgroup *insert(struct cgroup_tree *tree, u64 id, struct cgroup *parent, const char *name)
{
	const char *above = parent ? cgroup_relative_path(parent) : "";
	struct cgroup *cgroup = mem_alloc(1, sizeof(*cgroup) + strlen(above) + strlen(name) + 2);
	char *end = stpcpy((char *)(cgroup + 1), above);

	if (*above || !parent)
		*end++ = '/';
	stpcpy(end, name);
	*cgroup = (struct cgroup){ .id = id, .parent = parent, .path = (char *)(cgroup + 1), .name = end };
	if (parent)
		parent->children++;
	map_put(&tree->by_id, id, cgroup);
	return cgroup;
}

static void cgroup_free(struct cgroup *cgroup)
{
	container_free(cgroup->container);
	map_free(&cgroup->throttled_before);
	free(cgroup);
}

struct error *cgroup_tree_open(struct cgroup_tree **out)
{
	AUTO(cgroup_tree_close) struct cgroup_tree *tree = NEW(struct cgroup_tree);
	struct stat status;

	tree->source.fd = -1;
	TRY(cgroup_mount_open("perf_event", &tree->source));
	tree->mount = tree->source.point;
	tree->hierarchy_id = tree->source.hierarchy_id;
	tree->v1 = tree->hierarchy_id != 0;
	if (fstat(tree->source.fd, &status))
		return error_system(errno, "cannot read %s", tree->mount);
	tree->root = insert(tree, status.st_ino, NULL, "");
	tree->containers = container_index_new();
	*out = MOVE(tree);
	return NULL;
}

void cgroup_tree_close(struct cgroup_tree *tree)
{
	if (!tree)
		return;
	map_for_each(entry, &tree->by_id)
		cgroup_free(entry->pointer);
	map_free(&tree->by_id);
	container_index_free(tree->containers);
	cgroup_mount_close(&tree->source);
	free(tree);
}

struct cgroup *cgroup_tree_add(struct cgroup_tree *tree, u64 id, u64 parent_id, const char *name)
{
	struct cgroup *known = map_get(&tree->by_id, id), *parent = map_get(&tree->by_id, parent_id);

	return known || !parent ? known : insert(tree, id, parent, name);
}

void cgroup_tree_forget(struct cgroup_tree *tree, struct cgroup *cgroup)
{
	if (cgroup->parent)
		cgroup->parent->children--;
	map_remove(&tree->by_id, cgroup->id);
	cgroup_free(cgroup);
}

int cgroup_open(const struct cgroup_tree *tree, const struct cgroup *cgroup)
{
	AUTO_CLOSE int fd =
		cgroup_mount_open_path(&tree->source, cgroup_relative_path(cgroup), O_RDONLY | O_DIRECTORY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	if (status.st_ino != cgroup->id) {
		errno = ENOENT; /* another cgroup has taken its path */
		return -1;
	}
	return MOVE_FD(fd);
}

bool cgroup_is_empty(const struct cgroup_tree *tree, const struct cgroup *cgroup)
{
	AUTO_CLOSE int folder = cgroup_open(tree, cgroup);
	AUTO_CLOSE int tasks = openat(folder, tree->v1 ? "tasks" : "cgroup.threads", O_RDONLY | O_CLOEXEC);
	char first;

	return tasks >= 0 && read(tasks, &first, 1) == 0;
}

/* NULL with errno set. */
static struct cgroup *walk_path(struct cgroup_tree *tree, const char *path)
{
	const char *below_mount = text_after(path, tree->mount);
	AUTO_STRVEC strvec names = { 0 };
	struct cgroup *cgroup = tree->root;
	AUTO_CLOSE int fd = -1;
	struct stat status;

	strvec_split(&names, below_mount && strchr("/", *below_mount) ? below_mount : path, "/");
	vec_for_each(name, &names) {
		if (cgroup == tree->root && text_equal(*name, "..")) {
			errno = ENOENT;
			return NULL;
		}
		int next_fd = openat(fd < 0 ? tree->source.fd : fd, *name, O_PATH | O_DIRECTORY | O_CLOEXEC);

		close_fd(&fd);
		fd = next_fd;
		if (fd < 0 || fstat(fd, &status))
			return NULL;
		cgroup = cgroup_tree_add(tree, status.st_ino, cgroup->id, *name);
	}
	return cgroup;
}

struct error *cgroup_tree_find_path(struct cgroup_tree *tree, const char *path, struct cgroup **out)
{
	struct cgroup *cgroup = walk_path(tree, path);

	if (cgroup) {
		*out = cgroup;
		return NULL;
	}
	if (errno != ENOENT && errno != ENOTDIR)
		return error_system(errno, "cannot open cgroup '%s'", path);
	return error_remedy(error_new(ENOENT, "there is no cgroup '%s'", path),
			    "Give its path below %s. `tally stat --per-cgroup` shows the cgroups that run.",
			    tree->mount);
}

/* A cgroup's id is its file handle. Opening one needs CAP_DAC_READ_SEARCH. False with errno set. */
static bool path_by_handle(const struct cgroup_tree *tree, u64 id, char path[static PATH_MAX])
{
	AUTO_FREE struct file_handle *handle = mem_alloc(1, sizeof(*handle) + sizeof(id));

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	AUTO_CLOSE int fd = open_by_handle_at(tree->source.fd, handle, O_PATH | O_CLOEXEC);

	if (fd < 0)
		return false;
	AUTO_FREE char *link = mem_format("/proc/self/fd/%d", fd);
	ssize_t length = readlink(link, path, PATH_MAX - 1);

	path[MAX(length, 0)] = '\0';
	return length > 0;
}

static void rescan_if_due(struct cgroup_tree *tree)
{
	u64 start = clock_now(), cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (start < tree->next_rescan_ns)
		return;
	error_free(cgroup_tree_scan(tree));
	tree->next_rescan_ns = start + RESCAN_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
}

struct cgroup *cgroup_tree_find_id(struct cgroup_tree *tree, u64 id)
{
	struct cgroup *known = map_get(&tree->by_id, id);
	char path[PATH_MAX];

	if (known)
		return known;
	if (path_by_handle(tree, id, path))
		walk_path(tree, path);
	else if (errno != ESTALE && errno != ENOENT)
		rescan_if_due(tree);
	return map_get(&tree->by_id, id);
}

/* The runtimes write paths from the top of the hierarchy, though only a subtree may be mounted here. */
static struct container *find_container(struct cgroup_tree *tree, const struct cgroup *cgroup, bool *named)
{
	const char *above = tree->source.root + 1;

	if (!*above || text_after(above, ".."))
		return container_index_find(tree->containers, cgroup->path, named);
	AUTO_FREE char *whole_path = mem_format("%s/%s", above, cgroup->path);
	struct container *container = container_index_find(tree->containers, whole_path, named);

	if (container)
		container->path_length = strlen(cgroup->path);
	return container;
}

const struct container *cgroup_container(struct cgroup_tree *tree, struct cgroup *cgroup)
{
	bool named = false;

	if (cgroup->container_settled)
		return cgroup->container;
	struct container *found = cgroup->parent ? find_container(tree, cgroup, &named) : NULL;
	u64 now = clock_now();

	if (named || !cgroup->container)
		found = MOVE_LEAVING(cgroup->container, found);
	container_free(found);
	if (!cgroup->first_asked_ns)
		cgroup->first_asked_ns = now;
	cgroup->container_settled = named || !cgroup->parent || now - cgroup->first_asked_ns > NAMING_GRACE;
	return cgroup->container;
}

const struct container *cgroup_enclosing_container(struct cgroup_tree *tree, struct cgroup *cgroup)
{
	for (; cgroup; cgroup = cgroup->parent)
		if (cgroup_container(tree, cgroup))
			return cgroup->container;
	return NULL;
}

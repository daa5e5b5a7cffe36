#include "target/cgroup_mount.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

/* The fields of a line of /proc/self/mountinfo. The last three follow a varying number of others. */
enum {
	MOUNT_ID = 0,
	MOUNT_ROOT = 3,
	MOUNT_POINT = 4,
	MOUNT_LEAST_FIELDS = 9,
};

static bool list_has(const char *list, const char *item)
{
	AUTO_STRVEC strvec items = { 0 };

	strvec_split(&items, list, ",");
	return strvec_has(&items, item);
}

/* Lines of /proc/PID/cgroup are "ID:CONTROLLERS:PATH". */
static int hierarchy_of(const char *controller)
{
	AUTO_FREE char *text = file_read("/proc/self/cgroup");

	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");
		const char *id = strsep(&line, ":"), *controllers = strsep(&line, ":");

		if (controllers && list_has(controllers, controller))
			return (int)strtol(id, NULL, 10);
	}
	return 0;
}

/* mountinfo writes white space and backslashes as \ooo. */
static char *unescape(const char *text)
{
	struct strbuf plain = { 0 };

	for (; *text; text++) {
		if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
			strbuf_add_char(&plain,
					(char)((text[1] & 3) << 6 | (text[2] & 7) << 3 | (text[3] & 7)));
			text += 3;
		} else {
			strbuf_add_char(&plain, *text);
		}
	}
	return strbuf_take(&plain);
}

/* Negative for a mount that starts above tally's cgroup namespace, whose root reads "/../..". */
static int depth_of(const char *root)
{
	AUTO_STRVEC strvec names = { 0 };
	int depth = 0;

	strvec_split(&names, root, "/");
	vec_for_each(name, &names)
		depth += text_equal(*name, "..") ? -1 : 1;
	return depth;
}

/* -1 if a later mount hides this one. */
static int open_if_visible(const char *point, const char *mount_id)
{
	AUTO_CLOSE int fd = open(point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statx status;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status))
		return -1;
	if (status.stx_mask & STATX_MNT_ID && status.stx_mnt_id != strtoull(mount_id, NULL, 10))
		return -1;
	return MOVE_FD(fd);
}

static void consider_mount(const char *line, const char *controller, struct cgroup_mount *best)
{
	AUTO_STRVEC strvec fields = { 0 };

	if (!strstr(line, best->hierarchy_id ? " - cgroup " : " - cgroup2 "))
		return;
	strvec_split(&fields, line, " ");
	if (fields.count < MOUNT_LEAST_FIELDS ||
	    (best->hierarchy_id && !list_has(vec_last(&fields), controller)))
		return;
	AUTO_VALUE(cgroup_mount_close)
	struct cgroup_mount mount = { .point = unescape(fields.items[MOUNT_POINT]),
				      .root = unescape(fields.items[MOUNT_ROOT]),
				      .hierarchy_id = best->hierarchy_id,
				      .fd = -1 };

	if (best->point && depth_of(best->root) <= depth_of(mount.root))
		return;
	mount.fd = open_if_visible(mount.point, fields.items[MOUNT_ID]);
	if (mount.fd >= 0)
		mount = MOVE_LEAVING(*best, mount);
}

struct error *cgroup_mount_open(const char *controller, struct cgroup_mount *out)
{
	struct cgroup_mount best = { .hierarchy_id = hierarchy_of(controller), .fd = -1 };
	AUTO_FREE char *mounts = file_read("/proc/self/mountinfo");

	if (!mounts)
		return error_system(errno, "cannot read /proc/self/mountinfo");
	for (char *rest = mounts; rest;)
		consider_mount(strsep(&rest, "\n"), controller, &best);
	if (best.point) {
		*out = best;
		return NULL;
	}
	if (!best.hierarchy_id)
		return error_remedy(error_new(ENOENT, "no cgroup2 file system is mounted"),
				    "Mount it: mount -t cgroup2 none /sys/fs/cgroup");
	return error_remedy(error_new(ENOENT,
				      "the %s controller is in a v1 hierarchy that is not mounted here",
				      controller),
			    "Mount it: mount -t cgroup -o %s none FOLDER", controller);
}

void cgroup_mount_close(struct cgroup_mount *mount)
{
	free(MOVE(mount->point));
	free(MOVE(mount->root));
	close_fd(&mount->fd);
}

int cgroup_mount_open_path(const struct cgroup_mount *mount, const char *path, int flags)
{
	AUTO_CLOSE int step_fd = -1;
	int from_fd = mount->fd;

	while (strnlen(path, PATH_MAX) == PATH_MAX) {
		const char *slash = memrchr(path, '/', PATH_MAX);

		if (!slash)
			break;
		AUTO_FREE char *step = mem_string_n(path, slash - path);

		from_fd = openat(from_fd, step, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (from_fd < 0)
			return -1;
		close_fd(&step_fd);
		step_fd = from_fd;
		path = slash + 1;
	}
	return openat(from_fd, *path ? path : ".", flags | O_CLOEXEC);
}

char *cgroup_mount_path_of_task(const struct cgroup_mount *mount, pid_t tid)
{
	AUTO_FREE char *text = file_read("/proc/%d/cgroup", tid);

	for (char *rest = text; rest;) {
		char *path = strsep(&rest, "\n");
		const char *id = strsep(&path, ":");

		strsep(&path, ":");
		if (!path || strtol(id, NULL, 10) != mount->hierarchy_id)
			continue;
		const char *below = text_after(path, text_equal(mount->root, "/") ? "" : mount->root);

		if (!below || (*below && *below != '/') || text_after(below, "/../") ||
		    text_equal(below, "/.."))
			return NULL;
		return mem_string(below + (*below == '/'));
	}
	return NULL;
}

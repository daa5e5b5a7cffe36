#include "target/cgroup_cpu.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"

/* One pass over many cgroups meets the same ancestors again and again, so limits are kept for this long. */
#define LIMIT_LIFE (50 * NS_PER_MS)

struct cgroup_cpu_reader {
	const struct cgroup_tree *tree;
	struct cgroup_mount controller; /* `point` is NULL if it is not mounted */
	struct intern paths;
	VEC(double) limits; /* by path; 0 for none */
	u64 limits_read_at;
};

struct cgroup_cpu_reader *cgroup_cpu_reader_new(const struct cgroup_tree *tree)
{
	struct cgroup_cpu_reader *reader = NEW(struct cgroup_cpu_reader);

	reader->tree = tree;
	reader->controller.fd = -1;
	error_free(cgroup_mount_open("cpu", &reader->controller));
	return reader;
}

void cgroup_cpu_reader_free(struct cgroup_cpu_reader *reader)
{
	if (!reader)
		return;
	cgroup_mount_close(&reader->controller);
	intern_free(&reader->paths);
	vec_free(&reader->limits);
	free(reader);
}

/* The number after `label` near the start of a cgroup's file, or -1. *next gets the number after that. */
static s64 read_number(const struct cgroup_mount *mount, const char *folder, const char *file,
		       const char *label, s64 *next)
{
	AUTO_FREE char *path = mem_format("%s%s%s", folder, *folder ? "/" : "", file);
	AUTO_CLOSE int fd = cgroup_mount_open_path(mount, path, O_RDONLY);
	char text[512], *end;
	ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	text[MAX(length, 0)] = '\0';
	const char *start = strstr(text, label);

	if (!start)
		return -1;
	s64 number = strtoll(start + strlen(label), &end, 10);

	if (next)
		*next = strtoll(end, NULL, 10);
	return end == start + strlen(label) ? -1 : number;
}

static double own_limit(struct cgroup_cpu_reader *reader, const char *folder)
{
	const struct cgroup_mount *mount = &reader->controller;
	u32 number = intern_string(&reader->paths, folder);
	s64 period = 0;

	if (number < reader->limits.count)
		return reader->limits.items[number];
	s64 quota =
		read_number(mount, folder, mount->hierarchy_id ? "cpu.cfs_quota_us" : "cpu.max", "", &period);

	if (quota > 0 && mount->hierarchy_id)
		period = read_number(mount, folder, "cpu.cfs_period_us", "", NULL);
	vec_push(&reader->limits, quota > 0 && period > 0 ? (double)quota / (double)period : 0);
	return vec_last(&reader->limits);
}

/* Where the cgroup is in the cpu controller's hierarchy: at the same path, else where its first task is. */
static char *controller_folder(const struct cgroup_cpu_reader *reader, const char *folder)
{
	const struct cgroup_mount *watched = &reader->tree->source;

	if (reader->controller.hierarchy_id == watched->hierarchy_id)
		return mem_string(folder);
	AUTO_CLOSE int fd = cgroup_mount_open_path(&reader->controller, folder, O_PATH | O_DIRECTORY);

	if (fd >= 0)
		return mem_string(folder);
	s64 tid = read_number(watched, folder, reader->tree->v1 ? "tasks" : "cgroup.threads", "", NULL);

	return tid > 0 ? cgroup_mount_path_of_task(&reader->controller, (pid_t)tid) : NULL;
}

static s64 read_throttled_ns(const struct cgroup_mount *mount, const char *folder)
{
	if (mount->hierarchy_id)
		return read_number(mount, folder, "cpu.stat", "throttled_time ", NULL);
	return read_number(mount, folder, "cpu.stat", "throttled_usec ", NULL) * (s64)NS_PER_US;
}

/* Since this was last asked for `cgroup`. Negative if it cannot be read. */
static s64 newly_throttled_ns(const struct cgroup_mount *mount, struct cgroup *cgroup, const char *folder)
{
	s64 now = read_throttled_ns(mount, folder);

	if (now < 0)
		return -1;
	struct map_entry *entry = map_insert(&cgroup->throttled_before, hash_bytes(folder, strlen(folder)));
	s64 before = (s64)MOVE_LEAVING(entry->number, now);

	return now - MIN(now, before);
}

/* Looser limits are followed too: one may become the tightest, and must not bring its past with it. */
static void read_tightest_limit(struct cgroup_cpu_reader *reader, struct cgroup *cgroup, char *folder,
				struct cgroup_cpu *out)
{
	s64 growth = 0;

	if (clock_now() - reader->limits_read_at > LIMIT_LIFE) {
		intern_free(&reader->paths);
		reader->limits.count = 0;
		reader->limits_read_at = clock_now();
	}
	out->limit_cpus = 0;
	for (bool at_root = false; !at_root; *(strrchr(folder, '/') ?: folder) = '\0') {
		double limit = own_limit(reader, folder);
		s64 throttled = limit > 0 ? newly_throttled_ns(&reader->controller, cgroup, folder) : 0;

		at_root = !*folder;
		if (limit > 0 && (out->limit_cpus == 0 || limit < out->limit_cpus)) {
			out->limit_cpus = limit;
			growth = throttled;
		}
	}
	cgroup->throttled_ns += MAX(growth, 0);
	out->throttled_ns = growth < 0 ? -1 : (s64)cgroup->throttled_ns;
}

struct cgroup_cpu cgroup_cpu_read(struct cgroup_cpu_reader *reader, struct cgroup *cgroup)
{
	const char *path = cgroup_relative_path(cgroup);
	struct cgroup_cpu cpu = { -1, -1, -1 };

	cpu.pressure_ns =
		read_number(&reader->tree->source, path, "cpu.pressure", "total=", NULL) * (s64)NS_PER_US;
	if (cpu.pressure_ns < 0) {
		AUTO_CLOSE int still_there = cgroup_open(reader->tree, cgroup);

		if (still_there < 0)
			return cpu;
	}
	AUTO_FREE char *folder = reader->controller.point ? controller_folder(reader, path) : NULL;

	if (folder)
		read_tightest_limit(reader, cgroup, folder, &cpu);
	return cpu;
}

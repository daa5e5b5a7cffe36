#include "event/tracefs.h"

#include <fnmatch.h>
#include <sys/mount.h>

#include "base/file.h"
#include "base/text.h"

/* A mount that is attached nowhere. -1 with errno set. */
static int mount_detached(void)
{
	AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

struct error *tracefs_open(struct tracefs *tracefs)
{
	if (tracefs->events)
		return NULL;
	const char *chosen = getenv("TRACEFS_PATH");
	AUTO_FREE char *events = mem_format("%s/events", chosen ?: "/sys/kernel/tracing");

	if (faccessat(AT_FDCWD, events, R_OK | X_OK, AT_EACCESS) == 0) {
		tracefs->events = MOVE(events);
		return NULL;
	}
	int code = errno, fd = chosen ? -1 : mount_detached();

	if (fd >= 0) {
		*tracefs = (struct tracefs){ mem_format("/proc/self/fd/%d/events", fd), true, fd };
		return NULL;
	}
	if (chosen)
		return error_remedy(error_system(code, "cannot read %s", events), "Check TRACEFS_PATH.");
	if (errno == ENODEV)
		return error_remedy(error_new(ENODEV, "this kernel has no tracefs"),
				    "Use a kernel built with CONFIG_EVENT_TRACING.");
	return error_remedy(code == ENOENT
				    ? error_system(errno, "tracefs is not mounted, and mounting it failed")
				    : error_system(code, "cannot read %s", events),
			    "Run as root, or let a group read tracefs: mount -t tracefs -o "
			    "%sgid=GROUP,mode=750 nodev /sys/kernel/tracing",
			    code == ENOENT ? "" : "remount,");
}

void tracefs_close(struct tracefs *tracefs)
{
	if (tracefs->is_private)
		close(tracefs->mount_fd);
	free(tracefs->events);
	*tracefs = (struct tracefs){ 0 };
}

/* Only folders: `enable`, `filter` and the like stand among them. */
static void match_folders(DIR *parent, const char *glob, strvec *out)
{
	for (const struct dirent *entry; parent && (entry = readdir(parent));)
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
		    fnmatch(glob, entry->d_name, 0) == 0)
			vec_push(out, mem_string(entry->d_name));
	strvec_sort(out);
}

/*
 * From the system's open folder, in one read: tracefs builds each step of a path anew, which doubles the
 * cost.
 */
static s64 read_id(DIR *system, const char *name)
{
	AUTO_FREE char *path = mem_format("%s/id", name);
	AUTO_CLOSE int fd = openat(dirfd(system), path, O_RDONLY | O_CLOEXEC);
	char text[24] = { 0 };

	return fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strtoll(text, NULL, 10) : -1;
}

static void match_in_system(const struct tracefs *tracefs, const char *system, const char *names, strvec *out,
			    tracepoint_ids *ids)
{
	AUTO_FREE char *path = mem_format("%s/%s", tracefs->events, system);
	AUTO_CLOSEDIR DIR *folder = opendir(path);
	AUTO_STRVEC strvec matched = { 0 };

	match_folders(folder, names, &matched);
	vec_for_each(name, &matched) {
		/* Most of the tracer's own records are no tracepoints, and have no id. */
		if (text_equal(system, "ftrace") && read_id(folder, *name) < 0)
			continue;
		vec_push(out, mem_format("%s:%s", system, *name));
		if (ids)
			vec_push(ids, read_id(folder, *name));
	}
}

void tracefs_match(const struct tracefs *tracefs, const char *systems, const char *names, strvec *out,
		   tracepoint_ids *ids)
{
	AUTO_CLOSEDIR DIR *folder = opendir(tracefs->events);
	AUTO_STRVEC strvec matched = { 0 };

	match_folders(folder, systems, &matched);
	vec_for_each(system, &matched)
		match_in_system(tracefs, *system, names, out, ids);
}

char *tracefs_name(const struct tracefs *tracefs, u64 id)
{
	AUTO_STRVEC strvec names = { 0 };
	AUTO_VEC tracepoint_ids ids = { 0 };

	tracefs_match(tracefs, "*", "*", &names, &ids);
	for (size_t i = 0; i < ids.count; i++)
		if ((u64)ids.items[i] == id)
			return MOVE(names.items[i]);
	return NULL;
}

char *tracefs_fields(const struct tracefs *tracefs, const char *tracepoint)
{
	int system_length = (int)strcspn(tracepoint, ":");
	AUTO_FREE char *format = file_read("%s/%.*s/%s/format", tracefs->events, system_length, tracepoint,
					   tracepoint + system_length + 1);
	struct strbuf names = { 0 };

	if (!format)
		return NULL;
	/* A line reads like "field:char comm[16];<tab>offset:8;...", and the name ends the declaration. */
	for (char *rest = format, *line; (line = strsep(&rest, "\n"));) {
		char *declaration = strstr(line, "field:");
		const char *name = declaration ? strrchr(strsep(&declaration, ";"), ' ') : NULL;

		if (name)
			strbuf_format(&names, "%s%.*s", names.length ? ", " : "", (int)strcspn(name + 1, "["),
				      name + 1);
	}
	return strbuf_take(&names);
}

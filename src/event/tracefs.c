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
	return error_remedy(
		code == ENOENT ? error_system(errno, "tracefs is not mounted, and mounting it failed")
			       : error_system(code, "cannot read %s", events),
		"Run as root, or let a group read tracefs: mount -t tracefs -o %sgid=GROUP,mode=750 "
		"nodev /sys/kernel/tracing",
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
static void match_folders(const char *parent, const char *glob, strvec *out)
{
	AUTO_CLOSEDIR DIR *folder = opendir(parent);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
		    fnmatch(glob, entry->d_name, 0) == 0)
			vec_push(out, mem_string(entry->d_name));
	strvec_sort(out);
}

void tracefs_match(const struct tracefs *tracefs, const char *systems, const char *names, strvec *out)
{
	AUTO_STRVEC strvec matched_systems = { 0 };

	match_folders(tracefs->events, systems, &matched_systems);
	vec_for_each(system, &matched_systems) {
		AUTO_FREE char *folder = mem_format("%s/%s", tracefs->events, *system);
		AUTO_STRVEC strvec matched = { 0 };

		match_folders(folder, names, &matched);
		vec_for_each(name, &matched) {
			AUTO_FREE char *tracepoint = mem_format("%s:%s", *system, *name);

			/* Most of the tracer's own records are no tracepoints, and have no id. */
			if (!text_equal(*system, "ftrace") || tracefs_id(tracefs, tracepoint) >= 0)
				vec_push(out, MOVE(tracepoint));
		}
	}
}

s64 tracefs_id(const struct tracefs *tracefs, const char *tracepoint)
{
	const char *colon = strchr(tracepoint, ':');

	if (!colon)
		return -1;
	return file_read_number(-1, "%s/%.*s/%s/id", tracefs->events, (int)(colon - tracepoint), tracepoint,
				colon + 1);
}

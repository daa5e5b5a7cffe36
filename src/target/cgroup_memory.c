#include "target/cgroup_memory.h"

#include "base/file.h"
#include "target/cgroup_mount.h"

/* v1 writes "no limit" as a huge number. */
#define HIGHEST_LIMIT (1LL << 60)

static u64 room_in(const struct cgroup_mount *mount, const char *folder)
{
	bool v1 = mount->hierarchy_id;
	s64 limit = file_read_number(-1, "%s/%s/%s", mount->point, folder,
				     v1 ? "memory.limit_in_bytes" : "memory.max");

	if (limit < 0 || limit > HIGHEST_LIMIT)
		return UINT64_MAX;
	AUTO_FREE char *statistics = file_read("%s/%s/memory.stat", mount->point, folder);
	const char *label = v1 ? "total_rss " : "anon ", *anonymous = strstr(statistics ?: "", label);

	return limit - MIN(limit, anonymous ? strtoll(anonymous + strlen(label), NULL, 10) : 0);
}

u64 cgroup_memory_room(void)
{
	AUTO_VALUE(cgroup_mount_close) struct cgroup_mount mount = { .fd = -1 };
	AUTO(error_free) struct error *err = cgroup_mount_open("memory", &mount);
	AUTO_FREE char *folder = err ? NULL : cgroup_mount_path_of_task(&mount, getpid());
	u64 room = UINT64_MAX;

	for (bool at_root = !folder; !at_root; *(strrchr(folder, '/') ?: folder) = '\0') {
		u64 here = room_in(&mount, folder);

		room = MIN(room, here);
		at_root = !*folder;
	}
	return room;
}

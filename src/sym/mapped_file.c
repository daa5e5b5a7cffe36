#include "sym/mapped_file.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"
#include "sym/times.h"

/* Files are stamped by a clock that moves once a tick. */
#define CTIME_LAG ((s64)(20 * NS_PER_MS))

char *mapped_file_path(const char *path)
{
	static const char mark[] = " (deleted)";

	return mem_string_n(path, strlen(path) - (text_ends_with(path, mark) ? strlen(mark) : 0));
}

/* On overlayfs and btrfs, stat() and mappings give different numbers. So compare with a mapping of ours. */
static bool maps_alike(int fd, const struct dso_mapping *mapping)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return false;
	AUTO_FREE char *maps = file_read("/proc/thread-self/maps");
	AUTO_FREE char *start = mem_format("\n%08lx-", (unsigned long)page);
	const char *line = maps ? strstr(maps, start) : NULL;
	unsigned int major_number, minor_number;
	u64 inode;

	munmap(page, 1);
	return line && sscanf(line, "%*s %*s %*s %x:%x %llu", &major_number, &minor_number, &inode) == 3 &&
	       makedev(major_number, minor_number) == mapping->device && inode == mapping->inode;
}

static bool is_same_inode(int fd, const struct stat *status, const struct dso_mapping *mapping,
			  bool is_own_view)
{
	struct statfs file_system;
	long generation = 0;

	/* ext4 gives a deleted file's number to the next new one. */
	if (status->st_dev == mapping->device && status->st_ino == mapping->inode)
		return !mapping->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
		       (u32)generation == (u32)mapping->generation;
	if (maps_alike(fd, mapping))
		return true;
	/* From Linux 6.8 to 6.12.54, records give the device under an overlay, which nothing else shows. */
	return is_own_view && mapping->time && (u32)status->st_ino == (u32)mapping->inode &&
	       !fstatfs(fd, &file_system) && file_system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static bool is_mapped_file(int fd, const struct dso_mapping *mapping, bool is_own_view)
{
	struct stat status;

	if (mapping->build_id.size) {
		AUTO(elf_file_release) struct elf_file *file = elf_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 0));

		return file && build_id_equal(&file->id, &mapping->build_id);
	}
	if (fstat(fd, &status) || !is_same_inode(fd, &status, mapping, is_own_view))
		return false;
	return !mapping->time || dso_path_is_jitdump(mapping->path) ||
	       !file_written_after(&status, mapping->time);
}

struct attempt {
	const struct dso_mapping *mapping;
	int fd;
};

/* Takes `fd` over. `is_own_view` means that the process itself would have found it there. */
static bool try_file(struct attempt *attempt, int fd, bool is_own_view)
{
	if (fd >= 0 && is_mapped_file(fd, attempt->mapping, is_own_view))
		attempt->fd = fd;
	else
		close_fd(&fd);
	return attempt->fd >= 0;
}

static bool try_proc_link(struct attempt *attempt, const char *link)
{
	return try_file(attempt, file_open_regular(link), true);
}

static bool try_under(struct attempt *attempt, const struct root *root, bool is_own_view)
{
	return root && try_file(attempt, file_open_in_root(root->fd, attempt->mapping->path), is_own_view);
}

static bool try_other_root(const struct root *root, void *attempt)
{
	return try_under(attempt, root, false);
}

/* map_files needs privileges and the mapping's present bounds. Else exe still reaches a deleted program. */
static bool try_process(struct attempt *attempt, pid_t tid)
{
	const struct dso_mapping *mapping = attempt->mapping;
	AUTO_FREE char *by_range =
		mem_format("/proc/%d/map_files/%llx-%llx", tid, mapping->start, mapping->end);
	AUTO_FREE char *program = mem_format("/proc/%d/exe", tid);

	return try_proc_link(attempt, by_range) || try_proc_link(attempt, program);
}

bool mapped_file_is(const struct dso_mapping *mapping, const struct stat *held)
{
	AUTO_CLOSE int fd =
		mapping->root && mapping->time ? file_open_in_root(mapping->root->fd, mapping->path) : -1;
	struct stat status;

	return fd >= 0 && !fstat(fd, &status) && status.st_dev == held->st_dev &&
	       status.st_ino == held->st_ino &&
	       time_from_wall_time(status.st_ctim) + CTIME_LAG < (s64)mapping->time;
}

int mapped_file_open(struct roots *roots, const struct dso_mapping *mapping, struct root **root)
{
	struct attempt attempt = { .mapping = mapping, .fd = -1 };
	/* A process may have changed its root since `mapping->root` was taken. */
	pid_t tid = mapping->pid > 0 ? live_thread_of(mapping->pid) : 0;
	AUTO(root_release) struct root *present = tid ? roots_of_process(roots, tid) : NULL;

	if (tid && (try_process(&attempt, tid) || try_under(&attempt, present, true)))
		*root = root_hold(present ?: mapping->root);
	else if (mapping->root != present && try_under(&attempt, mapping->root, true))
		*root = root_hold(mapping->root);
	else if (try_under(&attempt, roots->own,
			   dso_path_is_jitdump(mapping->path))) /* its path holds a pid */
		*root = root_hold(roots->own);
	else
		*root = roots_search(roots, try_other_root, &attempt);
	return attempt.fd;
}

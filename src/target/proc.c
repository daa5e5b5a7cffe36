#include "target/proc.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define INITIAL_PID_NAMESPACE_INODE 0xeffffffcU

void proc_list_ids(const char *path, id_list *out)
{
	AUTO_CLOSEDIR DIR *folder = opendir(path);
	u64 id;

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (text_to_u64(entry->d_name, &id))
			vec_push(out, (pid_t)id);
}

bool proc_read_stat(pid_t id, bool whole_process, strvec *out)
{
	/* The task/ form spares the kernel from summing the times of every thread. */
	AUTO_FREE char *text =
		whole_process ? file_read("/proc/%d/stat", id) : file_read("/proc/%d/task/%d/stat", id, id);
	const char *name_end = text ? strrchr(text, ')') : NULL;

	if (name_end)
		strvec_split(out, name_end + 1, " ");
	return name_end;
}

bool proc_in_initial_pid_namespace(void)
{
	struct stat status;

	/* A kernel without PID namespaces lacks only the last part of the path. */
	if (stat("/proc/self/ns/pid", &status))
		return access("/proc/self/ns", F_OK) == 0;
	return status.st_ino == INITIAL_PID_NAMESPACE_INODE;
}

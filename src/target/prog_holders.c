#include "target/prog_holders.h"

#include <bpf/bpf.h>
#include <fts.h>
#include <mntent.h>

#include "base/file.h"
#include "base/text.h"
#include "target/proc.h"
#include "target/prog_tail_calls.h"
#include "target/target.h"

/* `fdinfo` describes a program, a link or a map. */
static void add_held(const char *fdinfo, pid_t pid, const char *pin, prog_holders *out)
{
	AUTO_VEC prog_ids ids = { 0 };

	if (text_field(fdinfo, "prog_id"))
		vec_push(&ids, text_field(fdinfo, "prog_id"));
	else if (text_field(fdinfo, "map_type") == BPF_MAP_TYPE_PROG_ARRAY)
		prog_array_members(text_field(fdinfo, "map_id"), &ids);
	vec_for_each(id, &ids)
		vec_push(out, (struct prog_holder){ *id, pid, -1, mem_string_or_null(pin) });
}

static void add_event(pid_t pid, int fd, prog_holders *out)
{
	u32 length = 0, id, kind;
	u64 offset, address;

	if (!bpf_task_fd_query(pid, fd, 0, NULL, &length, &id, &kind, &offset, &address))
		vec_push(out, (struct prog_holder){ id, pid, fd, NULL });
}

void prog_holders_of_process(pid_t pid, prog_holders *out)
{
	AUTO_FREE char *path = mem_format("/proc/%d/fd", pid);
	AUTO_CLOSEDIR DIR *folder = opendir(path);

	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		char what[32] = "";

		if (readlinkat(dirfd(folder), entry->d_name, what, sizeof(what) - 1) < 0)
			continue;
		if (text_equal(what, "anon_inode:[perf_event]")) {
			add_event(pid, (int)strtol(entry->d_name, NULL, 10), out);
		} else if (text_after(what, "anon_inode:bpf")) {
			AUTO_FREE char *fdinfo = file_read("/proc/%d/fdinfo/%s", pid, entry->d_name);

			add_held(fdinfo, pid, NULL, out);
		}
	}
}

static bool is_called(pid_t pid, const char *comm)
{
	enum {
		COMM_LENGTH = 15
	};
	AUTO_FREE char *own = thread_comm(pid);

	return own && !strncmp(own, comm, COMM_LENGTH);
}

void prog_holders_of_processes(const char *comm, prog_holders *out)
{
	AUTO_VEC id_list pids = { 0 };
	pid_t self = getpid();

	proc_list_ids("/proc", &pids);
	vec_for_each(pid, &pids)
		if (*pid != self && (!comm || is_called(*pid, comm)))
			prog_holders_of_process(*pid, out);
}

void prog_holders_of_pins(const char *path, prog_holders *out)
{
	FTS *walk = fts_open((char *[]){ (char *)path, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		AUTO_CLOSE int fd = entry->fts_info == FTS_F ? bpf_obj_get(entry->fts_path) : -1;
		AUTO_FREE char *fdinfo = fd < 0 ? NULL : file_read("/proc/self/fdinfo/%d", fd);

		add_held(fdinfo, 0, entry->fts_path, out);
	}
	if (walk)
		fts_close(walk);
}

void prog_holders_of_all_pins(prog_holders *out)
{
	AUTO_FCLOSE FILE *mounts = fopen("/proc/self/mounts", "re");

	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (text_equal(mount->mnt_type, "bpf"))
			prog_holders_of_pins(mount->mnt_dir, out);
}

void prog_holders_free(prog_holders *holders)
{
	vec_for_each(holder, holders)
		free(holder->pin);
	vec_free(holders);
}

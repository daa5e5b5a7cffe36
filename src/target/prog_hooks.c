#include "target/prog_hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fts.h>
#include <limits.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "target/cgroup_mount.h"

/* What kernels after 6.1, whose headers tally is built with, have added to the interface. */
enum {
	LINK_TCX = 11,
	CGROUP_UNIX_FIRST = 49,
	CGROUP_UNIX_LAST = 53,
};

/* struct bpf_link_info, for a perf event's link from 6.6 on. */
struct event_link_info {
	u32 type, id, prog_id;
	__aligned_u64 event_type; /* 32 bits, and padding */
	u64 name;
	u32 name_size, offset;
};

struct prog_hook *prog_hooks_add(prog_hooks *hooks, u32 prog_id, enum prog_hook_kind kind, const char *format,
				 ...)
{
	struct strbuf text = { 0 };

	STRBUF_ADD_VARARGS(&text, format);
	vec_push(hooks, (struct prog_hook){ .prog_id = prog_id, .kind = kind, .text = strbuf_take(&text) });
	return &vec_last(hooks);
}

static void add_event(prog_hooks *out, u32 id, enum bpf_task_fd_type type, const char *name, u64 offset,
		      pid_t pid)
{
	static const struct {
		enum prog_hook_kind kind;
		const char *label;
	} types[] = {
		[BPF_FD_TYPE_RAW_TRACEPOINT] = { HOOK_RAW_TRACEPOINT, "raw_tp" },
		[BPF_FD_TYPE_TRACEPOINT] = { HOOK_TRACEPOINT, "tracepoint" },
		[BPF_FD_TYPE_KPROBE] = { HOOK_KPROBE, "kprobe" },
		[BPF_FD_TYPE_KRETPROBE] = { HOOK_KRETPROBE, "kretprobe" },
		[BPF_FD_TYPE_UPROBE] = { HOOK_UPROBE, "uprobe" },
		[BPF_FD_TYPE_URETPROBE] = { HOOK_URETPROBE, "uretprobe" },
	};

	if (type >= ARRAY_SIZE(types))
		return;
	if (type >= BPF_FD_TYPE_UPROBE) {
		struct prog_hook *hook =
			prog_hooks_add(out, id, types[type].kind, "%s:%s", types[type].label, name);

		hook->path = mem_string(name);
		hook->offset = offset;
		hook->pid = pid;
	} else if (type == BPF_FD_TYPE_TRACEPOINT &&
		   (text_after(name, "sys_enter_") || text_after(name, "sys_exit_"))) {
		prog_hooks_add(out, id, HOOK_SYSTEM_CALL, "%s:%s", types[type].label, name);
	} else if (offset) {
		prog_hooks_add(out, id, HOOK_OTHER, "%s:%s+%#llx", types[type].label, name, offset);
	} else {
		prog_hooks_add(out, id, types[type].kind, "%s:%s", types[type].label, name);
	}
}

static void add_held_event(const struct prog_holder *holder, prog_hooks *out)
{
	char name[PATH_MAX] = "";
	u32 size = sizeof(name), id, type;
	u64 offset, address;

	if (bpf_task_fd_query(holder->pid, holder->event_fd, 0, name, &size, &id, &type, &offset, &address))
		return;
	if (!name[0])
		snprintf(name, sizeof(name), "%#llx", address);
	add_event(out, holder->prog_id, type, name, offset, holder->pid);
}

static void add_event_link(int fd, u32 id, prog_hooks *out)
{
	/* By enum bpf_perf_event_type, from 1. */
	static const enum bpf_task_fd_type types[] = { BPF_FD_TYPE_UPROBE, BPF_FD_TYPE_URETPROBE,
						       BPF_FD_TYPE_KPROBE, BPF_FD_TYPE_KRETPROBE,
						       BPF_FD_TYPE_TRACEPOINT };
	char name[PATH_MAX] = "";
	struct event_link_info info = { .name = (u64)name, .name_size = sizeof(name) };
	u32 type = bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }) ? 0 : (u32)info.event_type;

	if (type - 1 < ARRAY_SIZE(types))
		add_event(out, id, types[type - 1], name,
			  types[type - 1] == BPF_FD_TYPE_TRACEPOINT ? 0 : info.offset, 0);
	else
		prog_hooks_add(out, id, HOOK_OTHER, "perf_event");
}

static void add_raw_tracepoint_link(int fd, u32 id, prog_hooks *out)
{
	char name[128] = "";
	struct bpf_link_info info = { .raw_tracepoint = { (u64)name, sizeof(name) } };

	bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) });
	add_event(out, id, BPF_FD_TYPE_RAW_TRACEPOINT, name, 0, 0);
}

static void add_tracing_link(const struct bpf_link_info *link, prog_hooks *out)
{
	u32 type = link->tracing.attach_type;
	const char *label = libbpf_bpf_attach_type_str(type) ?: "tracing";
	AUTO_PROG struct prog prog = { 0 };

	if (!prog_describe(link->prog_id, &prog))
		return;
	label = prog.type == BPF_PROG_TYPE_EXT ? "freplace" : text_after(label, "trace_") ?: label;
	if (!prog.target_btf) {
		prog_hooks_add(out, prog.id, HOOK_OTHER, "%s:program %u", label, link->tracing.target_obj_id);
		return;
	}
	AUTO_FREE char *function = prog_function_name(prog.target_btf, link->tracing.target_btf_id);
	enum prog_hook_kind kind = type == BPF_TRACE_FENTRY  ? HOOK_FENTRY
				   : type == BPF_TRACE_FEXIT ? HOOK_FEXIT
							     : HOOK_OTHER;

	prog_hooks_add(out, prog.id, kind, "%s:%s", label, function ?: "?");
}

/* `events` has the programs whose perf events are known from their holders. */
static void add_link(u32 link_id, const struct map *events, prog_hooks *out)
{
	AUTO_CLOSE int fd = bpf_link_get_fd_by_id(link_id);
	struct bpf_link_info link = { 0 };

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &link, &(u32){ sizeof(link) }) || !link.prog_id)
		return;
	switch (link.type) {
	case BPF_LINK_TYPE_RAW_TRACEPOINT:
		add_raw_tracepoint_link(fd, link.prog_id, out);
		break;
	case BPF_LINK_TYPE_TRACING:
		add_tracing_link(&link, out);
		break;
	case BPF_LINK_TYPE_PERF_EVENT:
		if (!map_find(events, link.prog_id))
			add_event_link(fd, link.prog_id, out);
		break;
	case BPF_LINK_TYPE_CGROUP:
	case BPF_LINK_TYPE_XDP:
	case LINK_TCX:
		break; /* the cgroup or interface gives these, with its name */
	default: {
		AUTO_FREE char *fdinfo = file_read("/proc/self/fdinfo/%d", fd);
		const char *line = fdinfo ? strstr(fdinfo, "link_type:\t") : NULL;
		const char *name = line ? strchr(line, '\t') + 1 : "link";

		prog_hooks_add(out, link.prog_id, HOOK_OTHER, "%.*s", (int)strcspn(name, "\n"), name);
	}
	}
}

void prog_hooks_of_events_and_links(const prog_holders *holders, prog_hooks *out)
{
	AUTO_MAP struct map events = { 0 };

	vec_for_each(holder, holders) {
		if (holder->event_fd >= 0) {
			add_held_event(holder, out);
			map_insert(&events, holder->prog_id);
		}
	}
	for (u32 id = 0; !bpf_link_get_next_id(id, &id);)
		add_link(id, &events, out);
}

void prog_hooks_query(prog_hooks *hooks, int target, enum bpf_attach_type type, const char *label,
		      const char *where)
{
	u32 ids[64], count = ARRAY_SIZE(ids), flags; /* the kernel's limit for one hook */

	if (bpf_prog_query(target, type, 0, &flags, ids, &count))
		return;
	for (u32 i = 0; i < count; i++)
		prog_hooks_add(hooks, ids[i], HOOK_OTHER, "%s:%s", label, where);
}

static void query_cgroup(int fd, const char *path, prog_hooks *out)
{
	for (int type = 0; type <= CGROUP_UNIX_LAST; type++) {
		const char *label =
			type >= CGROUP_UNIX_FIRST ? "cgroup_unix" : libbpf_bpf_attach_type_str(type);

		if (label && strstr(label, "cgroup"))
			prog_hooks_query(out, fd, type, label, path);
	}
}

void prog_hooks_of_cgroups(prog_hooks *out)
{
	AUTO_VALUE(cgroup_mount_close) struct cgroup_mount mount = { .fd = -1 };
	/* Programs attach in v2, which is where a controller that no hierarchy has is looked for. */
	AUTO(error_free) struct error *err = cgroup_mount_open("bpf", &mount);
	FTS *walk = err ? NULL
			: fts_open((char *[]){ mount.point, NULL },
				   FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		AUTO_CLOSE int fd =
			entry->fts_info == FTS_D ? open(entry->fts_path, O_RDONLY | O_CLOEXEC) : -1;

		if (fd >= 0)
			query_cgroup(fd, entry->fts_level ? entry->fts_path + strlen(mount.point) : "/", out);
	}
	if (walk)
		fts_close(walk);
}

int prog_hook_open_file(const struct prog_hook *hook)
{
	AUTO_FREE char *process = hook->pid ? mem_format("/proc/%d", hook->pid) : mem_string("/proc/self");
	const char *own = text_after(hook->path, "/proc/self/");

	/* The kernel's links in /proc lead to a file wherever it is mounted, so no root applies to them. */
	if (text_after(hook->path, "/proc/")) {
		AUTO_FREE char *path = own ? mem_format("%s/%s", process, own) : mem_string(hook->path);
		AUTO_CLOSE int named = open(path, O_PATH | O_CLOEXEC);

		return named < 0 ? -1 : file_reopen_regular(named);
	}
	AUTO_FREE char *start = mem_format("%s/%s", process, hook->path[0] == '/' ? "root" : "cwd");
	AUTO_CLOSE int root = open(start, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root < 0 ? -1 : file_open_in_root(root, hook->path);
}

void prog_hooks_free(prog_hooks *hooks)
{
	vec_for_each(hook, hooks) {
		free(hook->text);
		free(hook->path);
	}
	vec_free(hooks);
}

/*
 * What each BPF program is attached to. The kernel has no one list of that, so this asks in several places.
 */
#pragma once

#include "target/prog_holders.h"

enum prog_hook_kind {
	HOOK_OTHER,
	HOOK_TRACEPOINT,
	HOOK_SYSTEM_CALL,    /* a tracepoint of one system call */
	HOOK_RAW_TRACEPOINT, /* tp_btf too */
	HOOK_KPROBE,	     /* at a function's entry */
	HOOK_KRETPROBE,
	HOOK_FENTRY,
	HOOK_FEXIT,
	HOOK_UPROBE,
	HOOK_URETPROBE,
};

struct prog_hook {
	u32 prog_id;
	enum prog_hook_kind kind;
	char *text; /* such as "kprobe:tcp_sendmsg" or "xdp:eth0" */
	/* Of a uprobe. The path is as the process `pid` gave it; 0 if no process is known. */
	char *path;
	u64 offset;
	pid_t pid;
};

typedef VEC(struct prog_hook) prog_hooks;

/* Appends the hooks behind the perf events of `holders`, and behind links. That covers tracing programs. */
void prog_hooks_of_events_and_links(const prog_holders *holders, prog_hooks *out);
/* These two find programs with a link or without, and are slow where there are many cgroups or interfaces. */
void prog_hooks_of_cgroups(prog_hooks *out);
/* In every network namespace that has a process or a name. */
void prog_hooks_of_interfaces(prog_hooks *out);

/* For those three. Returns the new hook. */
PRINTF_LIKE(4, 5)
struct prog_hook *prog_hooks_add(prog_hooks *hooks, u32 prog_id, enum prog_hook_kind kind, const char *format,
				 ...);
/* Appends the programs of one attach type of a cgroup's descriptor or an interface's index. */
void prog_hooks_query(prog_hooks *hooks, int target, enum bpf_attach_type type, const char *label,
		      const char *where);

/* Opens a uprobe's file for reading. -1 with errno set. */
int prog_hook_open_file(const struct prog_hook *hook);

void prog_hooks_free(prog_hooks *hooks);
#define AUTO_PROG_HOOKS AUTO_VALUE(prog_hooks_free)

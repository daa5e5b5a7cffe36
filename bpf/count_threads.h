/* Threads as owners: which are watched, and what becomes of them as they fork, exec and end. */
#pragma once

#include "bpf/count_cuts.h"

/* A bit for each thread id in tally's PID namespace. */
MAPPED_ARRAY(watched);

struct pid_view pid_view;
/* The launched command, until its exec. */
u32 held_tid;

static __always_inline bool follows_threads(void)
{
	return config.only_watched || config.owner_kind == COUNT_BY_THREAD;
}

static __always_inline u32 tid_of(struct task_struct *task)
{
	return config.in_pid_namespace ? task_tid_in(task, &pid_view) : (u32)task->pid;
}

static __always_inline u64 *watched_word(u32 tid)
{
	u32 index = tid / 64;

	return bpf_map_lookup_elem(&watched, &index);
}

static __always_inline bool is_watched(u32 tid)
{
	u64 *word = watched_word(tid);

	return word && *word >> tid % 64 & 1;
}

static __always_inline void set_watched(u32 tid, bool watch)
{
	u64 *word = watched_word(tid);

	if (!word || !tid)
		return;
	if (watch)
		__sync_fetch_and_or(word, 1ULL << tid % 64);
	else
		__sync_fetch_and_and(word, ~(1ULL << tid % 64));
}

static __always_inline u64 own_owner(struct task_struct *task, u32 tid)
{
	/* A thread that execs takes the main thread's id and start time, but keeps its stack. */
	return ((task->start_time ^ (u64)task->stack >> 12) * COUNT_TID_LIMIT + tid) & COUNT_OWNER_MASK;
}

static __always_inline u64 thread_owner(struct task_struct *task, u32 tid)
{
	if (!tid || (config.only_watched && !is_watched(tid)))
		return COUNT_OWNER_NONE;
	return config.owner_kind == COUNT_BY_THREAD ? own_owner(task, tid) : COUNT_OWNER_ALL;
}

/* A thread that execs takes its main thread's id as it runs. It stays watched or not, and keeps its row. */
static __always_inline void follow_exec(struct count_cpu *state, struct task_struct *running)
{
	if (!follows_threads() || state->task != (u64)running || state->pid == running->pid ||
	    running->exit_state)
		return;
	u32 tid = tid_of(running);

	state->pid = running->pid;
	if (config.only_watched)
		set_watched(tid, state->owner != COUNT_OWNER_NONE);
	if (config.owner_kind != COUNT_BY_THREAD || state->owner == COUNT_OWNER_NONE)
		return;
	u64 notice[] = { COUNT_NOTICE_NEW_ID, own_owner(running, tid), state->owner };

	send_notice(notice, sizeof(notice));
}

/* A task can be reaped before its last switch, and then /proc no longer has its name. */
static __always_inline void report_if_exited(struct count_cpu *state, struct task_struct *task,
					     bool last_switch)
{
	/* The start of a count_notice. A whole one would leave its callers no stack to spare on Linux 6.1. */
	struct {
		u64 kind, owner, parent;
		char name[sizeof(task->comm)];
	} notice;

	if (config.owner_kind != COUNT_BY_THREAD || !task->exit_state || state->task != (u64)task ||
	    !state->owner)
		return;
	notice.kind = last_switch ? COUNT_NOTICE_EXIT : COUNT_NOTICE_NAME;
	notice.owner = state->owner;
	notice.parent = 0;
	bpf_probe_read_kernel(notice.name, sizeof(task->comm), task->comm);
	send_notice(&notice, sizeof(notice));
}

/* Sets the bit either way, which also clears what an earlier holder of the id left. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(tally_fork, struct task_struct *parent, struct task_struct *child)
{
	struct count_cpu *state = cpu_state(bpf_get_smp_processor_id());

	if (state && state->counting)
		follow_exec(state, parent);
	set_watched(tid_of(child), config.inherit && is_watched(tid_of(parent)));
	return 0;
}

/* An exec renames its task right after it has started the events that have enable_on_exec. */
SEC("tp_btf/task_rename")
int BPF_PROG(tally_exec, struct task_struct *task)
{
	u32 cpu = bpf_get_smp_processor_id(), tid = held_tid;
	struct count_cpu *state = cpu_state(cpu);

	if (!state || !tid || tid_of(task) != tid)
		return 0;
	set_watched(tid, true);
	held_tid = 0;
	post_cut(cpu, state, task, thread_owner(task, tid), true);
	return 0;
}

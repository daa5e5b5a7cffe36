/* Charges each stretch of a CPU's time, and what its counters saw in it, to an owner. See count_maps.h. */
#include "bpf/count_rows.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
	TASK_DEAD = 0x80
};

/* A bit for each thread id in tally's PID namespace. */
MAPPED_ARRAY(watched);
/* Each task's run_delay when it was last booked, above a tag that tells tasks of the same slot apart. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, u64);
	__uint(max_entries, 1);
} run_delays SEC(".maps");

struct pid_view pid_view;
/* The launched command, until its exec. */
u32 held_tid;
/* Changes of owner that found their CPU's queue full, and took effect only at its next switch or flush. */
u64 cuts_lost;
/* What tally_find_event found. */
u64 found_event;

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

static __always_inline u64 owner_of(struct task_struct *task)
{
	if (config.owner_kind == COUNT_BY_MACHINE)
		return COUNT_OWNER_ALL;
	if (config.owner_kind == COUNT_BY_CGROUP)
		return task->pid ? task_cgroup_id(task, config.cgroup_v1) & COUNT_OWNER_MASK
				 : COUNT_OWNER_IDLE;
	u32 tid = task_tid_in(task, &pid_view);

	if (!tid || (config.only_watched && !is_watched(tid)))
		return COUNT_OWNER_NONE;
	if (config.owner_kind == COUNT_BY_WATCHED)
		return COUNT_OWNER_ALL;
	/* A thread that execs takes the main thread's id and start time, but keeps its stack. */
	return ((task->start_time ^ (u64)task->stack >> 12) * COUNT_TID_LIMIT + tid) & COUNT_OWNER_MASK;
}

/* Queues a change of owner for the task that runs on `cpu`. The kernel's locks keep posters apart. */
__noinline int post_cut(u32 cpu, u64 task, u64 owner)
{
	struct count_cpu *state = cpu_state(cpu);

	if (!state || !state->counting)
		return 0;
	u32 posted = state->cuts_posted, row = COUNT_ROW_CUTS + posted % COUNT_CUTS;
	struct count_row *cut = cpu_row(cpu, row);

	if (!cut || posted - READ_ONCE(state->cuts_applied) >= COUNT_CUTS) {
		__sync_fetch_and_add(&cuts_lost, 1);
		return 0;
	}
	cut->key = owner;
	cut->has_hardware = cpu == bpf_get_smp_processor_id();
	if (cut->has_hardware)
		read_all(cpu, row, 0, 0);
	else
		read_software(cpu, row, 0, 0);
	/* The wait that ended when the task got this CPU is not booked yet, and came before the cut. */
	if (config.count_waiting)
		cut->words[COUNT_WORD_WAITING] +=
			BPF_CORE_READ((struct task_struct *)task, sched_info.run_delay) - state->run_delay;
	state->cut_tasks[posted % COUNT_CUTS] = task;
	/* An exchange, because it orders the writes above before itself. */
	__sync_lock_test_and_set(&state->cuts_posted, posted + 1);
	/* A hardware count is split by time at a cut from afar. Flushing soon leaves little to split. */
	if ((!cut->has_hardware && config.hardware_events) || posted - state->cuts_applied >= COUNT_CUTS / 4)
		ask_for_flush();
	return 0;
}

/* Fits one word of a cut between the base and now, which it may have raced with. `share` is in 1/2^20. */
__noinline int fit_cut_word(u32 cpu, u32 row, u64 word, u64 share)
{
	struct count_row *cut = cpu_row(cpu, row), *base = cpu_row(cpu, COUNT_ROW_BASE),
			 *now = cpu_row(cpu, COUNT_ROW_NOW);

	barrier_var(word);
	if (!cut || !base || !now || word >= WORDS)
		return 0;
	u64 whole = now->words[word] - base->words[word];
	s64 part = (s64)(cut->words[word] - base->words[word]);

	if (word >= SOFTWARE_END && !cut->has_hardware)
		part = (s64)((whole >> 20) * share + ((whole & 0xfffff) * share >> 20));
	cut->words[word] = base->words[word] + (part < 0 ? 0 : (u64)part > whole ? whole : (u64)part);
	return 0;
}

/* Applies the oldest queued cut. COUNT_ROW_NOW has been read. */
__noinline int apply_cut(u32 cpu)
{
	struct count_row *base = cpu_row(cpu, COUNT_ROW_BASE), *now = cpu_row(cpu, COUNT_ROW_NOW);
	struct count_cpu *state = cpu_state(cpu);

	/* An atomic read, because it orders itself before the reads below. */
	if (!base || !now || !state ||
	    __sync_val_compare_and_swap(&state->cuts_posted, 0, 0) == state->cuts_applied)
		return 0;
	u32 index = state->cuts_applied % COUNT_CUTS, row = COUNT_ROW_CUTS + index;
	struct count_row *cut = cpu_row(cpu, row);

	if (cut && state->cut_tasks[index] == state->task) {
		fit_cut_word(cpu, row, COUNT_WORD_TIME, 0);
		u64 before = cut->words[COUNT_WORD_TIME] - base->words[COUNT_WORD_TIME];
		u64 share = (before << 10) /
			    (((now->words[COUNT_WORD_TIME] - base->words[COUNT_WORD_TIME]) >> 10) + 1);

		for (u32 word = COUNT_WORD_TIME + 1; word < WORDS; word++)
			fit_cut_word(cpu, row, word, share);
		charge(cpu, row);
		state->owner = cut->key;
	}
	WRITE_ONCE(state->cuts_applied, state->cuts_applied + 1);
	return 0;
}

/* Charges all that this CPU has done up to now, and goes on with `owner`. */
static __always_inline void hand_over(u32 cpu, struct count_cpu *state, u64 owner, u32 event_type)
{
	/* A read by a helper is a sixth of the cost of a switch, and most switches follow no migration. */
	read_all(cpu, COUNT_ROW_NOW, state->may_have_migrated ? 0 : config.migrations_word, event_type);
	state->may_have_migrated = false;
	for (u32 i = 0; i < COUNT_CUTS && READ_ONCE(state->cuts_posted) != state->cuts_applied; i++)
		apply_cut(cpu);
	charge(cpu, COUNT_ROW_NOW);
	state->owner = owner;
}

static __always_inline u64 *saved_run_delay(struct task_struct *task, u8 *tag)
{
	u32 slot = (u32)task->pid % COUNT_DELAY_SLOTS;

	*tag = (u32)task->pid / COUNT_DELAY_SLOTS + 1;
	return task->pid ? bpf_map_lookup_elem(&run_delays, &slot) : NULL;
}

/*
 * The scheduler adds a task's wait to its run_delay when it runs and when it migrates, so the wait to charge
 * is the growth since it was last booked. No hook on wake-ups is needed.
 */
static __always_inline void book_waiting(struct count_cpu *state, struct task_struct *running)
{
	u8 tag;

	if (!config.count_waiting || state->task != (u64)running)
		return;
	u64 *saved = saved_run_delay(running, &tag), run_delay = running->sched_info.run_delay;

	state->waiting += run_delay - state->run_delay;
	state->run_delay = run_delay;
	if (saved)
		*saved = run_delay << 8 | tag;
}

static __always_inline bool follows_threads(void)
{
	return config.only_watched || config.owner_kind == COUNT_BY_THREAD;
}

static __always_inline void set_task(struct count_cpu *state, struct task_struct *task)
{
	u8 tag;

	state->task = (u64)task;
	if (follows_threads())
		state->pid = task->pid;
	if (config.migrations_word && task_counts_migration_on_arrival(task))
		state->may_have_migrated = true;
	if (!config.count_waiting)
		return;
	u64 *slot = saved_run_delay(task, &tag), saved = slot ? READ_ONCE(*slot) : 0;

	state->run_delay = task->sched_info.pcount ? task->sched_info.run_delay : 0;
	if ((u8)saved == tag && saved >> 8 < state->run_delay)
		state->run_delay = saved >> 8;
}

/* A thread that execs takes its main thread's id as it runs. It stays watched or not, and keeps its row. */
static __always_inline void follow_exec(struct count_cpu *state, struct task_struct *running)
{
	if (!follows_threads() || state->task != (u64)running || state->pid == running->pid ||
	    running->exit_state)
		return;
	state->pid = running->pid;
	if (config.only_watched)
		set_watched(task_tid_in(running, &pid_view), state->owner != COUNT_OWNER_NONE);
	if (config.owner_kind != COUNT_BY_THREAD || state->owner == COUNT_OWNER_NONE)
		return;
	u64 notice[] = { COUNT_NOTICE_NEW_ID, owner_of(running), state->owner };

	send_notice(notice, sizeof(notice), false);
}

/* A task can be reaped before its last switch, and then /proc no longer has its name. */
static __always_inline void report_if_exited(struct task_struct *task, u64 owner, bool last_switch)
{
	/* The start of a count_notice. A whole one would leave its callers no stack to spare on Linux 6.1. */
	struct {
		u64 kind, owner, parent;
		char name[sizeof(task->comm)];
	} notice;

	if (config.owner_kind != COUNT_BY_THREAD || !task->exit_state)
		return;
	/* A command that has not been switched out since its exec gets its owner from a queued cut. */
	owner = owner ?: owner_of(task);
	if (!owner)
		return;
	notice.kind = last_switch ? COUNT_NOTICE_EXIT : COUNT_NOTICE_NAME;
	notice.owner = owner;
	notice.parent = 0;
	bpf_probe_read_kernel(notice.name, sizeof(task->comm), task->comm);
	send_notice(&notice, sizeof(notice), false);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(tally_switch, bool preempt, struct task_struct *prev, struct task_struct *next, u32 prev_state)
{
	u32 cpu = bpf_get_smp_processor_id();
	struct count_cpu *state = cpu_state(cpu);

	if (!state || !state->counting)
		return 0;
	u64 previous_owner = state->owner, owner = owner_of(next);

	state->switches++;
	if (config.count_cgroup_switches)
		state->cgroup_switches +=
			task_cgroup_id(prev, config.cgroup_v1) != task_cgroup_id(next, config.cgroup_v1);
	book_waiting(state, prev);
	follow_exec(state, prev);
	if (owner != previous_owner || state->cuts_posted != state->cuts_applied)
		hand_over(cpu, state, owner, config.event_type);
	set_task(state, next);
	report_if_exited(prev, previous_owner, prev_state == TASK_DEAD && !preempt);
	return 0;
}

/*
 * Some kernels keep certain tasks out of tracing, and with them the switch from such a task to any other.
 * This tracepoint (Linux 6.16) then tells of the arrival, from the new task's side.
 */
SEC("raw_tp/sched_exit_tp")
int BPF_PROG(tally_arrive)
{
	u32 cpu = bpf_get_smp_processor_id();
	struct count_cpu *state = cpu_state(cpu);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!state || state->task == (u64)task)
		return 0;
	WRITE_ONCE(state->busy, true);
	barrier();
	if (state->counting && state->task != (u64)task) {
		state->switches++;
		hand_over(cpu, state, owner_of(task), 0);
		set_task(state, task);
		state->may_have_migrated = true;
	}
	barrier();
	WRITE_ONCE(state->busy, false);
	return 0;
}

/*
 * Run by user space on the CPU that it names. It cannot interrupt tally_switch, which has interrupts off.
 * Returns true if it must be run again.
 */
SEC("raw_tp")
int BPF_PROG(tally_control, enum count_command command, u32 cpu, u32 next_table)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct count_cpu *state = cpu_state(cpu);

	if (!state || state->busy)
		return state != NULL;
	if (command == COUNT_START) {
		state->owner = COUNT_OWNER_NONE;
		state->cuts_applied = state->cuts_posted;
	}
	if (command == COUNT_FLUSH_OFFLINE) {
		state->owner = COUNT_OWNER_NONE;
	} else {
		state->counting = command != COUNT_STOP;
		state->may_have_migrated = true;
		book_waiting(state, task);
		follow_exec(state, task);
		hand_over(cpu, state, owner_of(task), 0);
		report_if_exited(task, state->owner, false);
		if (command == COUNT_START || state->task != (u64)task)
			set_task(state, task);
	}
	for (u32 slot = 0; slot < 1 << COUNT_CACHE_BITS; slot++)
		spill(cpu, slot);
	state->table = next_table;
	return 0;
}

/* Run by user space in its own context, to learn what only the kernel knows of it. */
SEC("raw_tp")
int BPF_PROG(tally_find_event, int fd)
{
	pid_view = current_pid_view();
	found_event = (u64)own_file_object(fd);
	return 0;
}

static __always_inline int report_cgroup(struct cgroup *cgroup, enum count_notice_kind kind)
{
	struct count_notice notice = { .kind = kind };

	if ((u32)cgroup->root->hierarchy_id != config.hierarchy_id)
		return 0;
	notice.owner = cgroup->kn->id;
	notice.parent = cgroup->self.parent->cgroup->kn->id;
	/* The name, since the tracepoint's path is cut at 1,024 bytes. */
	u64 size = bpf_probe_read_kernel_str(notice.name, sizeof(notice.name), cgroup->kn->name);

	if (size <= sizeof(notice.name))
		send_notice(&notice, offsetof(struct count_notice, name) + size, false);
	return 0;
}

SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(tally_mkdir, struct cgroup *cgroup)
{
	return report_cgroup(cgroup, COUNT_NOTICE_MKDIR);
}

SEC("tp_btf/cgroup_rmdir")
int BPF_PROG(tally_rmdir, struct cgroup *cgroup)
{
	return report_cgroup(cgroup, COUNT_NOTICE_RMDIR);
}

struct move {
	u64 task;
	u64 cgroup_id;
	int tgid; /* 0 if only one thread moves */
};

/* A task that moves itself is charged on the spot. Interrupts are off, so no flush can come between. */
__noinline int move_here(u32 cpu, u64 owner)
{
	struct count_cpu *state = cpu_state(cpu);

	if (!state || !state->counting)
		return 0;
	book_waiting(state, bpf_get_current_task_btf());
	hand_over(cpu, state, owner, 0);
	return 0;
}

static long cut_if_moved(u32 cpu, struct move *move)
{
	struct count_cpu *state = cpu_state(cpu);
	struct task_struct *task = state ? (void *)READ_ONCE(state->task) : NULL;

	if ((u64)task != move->task && (!move->tgid || BPF_CORE_READ(task, tgid) != move->tgid))
		return 0;
	if (cpu == bpf_get_smp_processor_id())
		move_here(cpu, move->cgroup_id);
	else
		post_cut(cpu, (u64)task, move->cgroup_id);
	return 0;
}

/* Fires on the CPU of whoever wrote to cgroup.procs, while the moved threads may be running anywhere. */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(tally_move, struct cgroup *destination, const char *path, struct task_struct *task,
	     bool whole_process)
{
	struct move move = { (u64)task, destination->kn->id & COUNT_OWNER_MASK,
			     whole_process ? task->tgid : 0 };

	if ((u32)destination->root->hierarchy_id == config.hierarchy_id)
		bpf_loop(config.cpus, cut_if_moved, &move, 0);
	return 0;
}

/* Sets the bit either way, which also clears what an earlier holder of the id left. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(tally_fork, struct task_struct *parent, struct task_struct *child)
{
	struct count_cpu *state = cpu_state(bpf_get_smp_processor_id());

	if (state && state->counting)
		follow_exec(state, parent);
	set_watched(task_tid_in(child, &pid_view),
		    config.inherit && is_watched(task_tid_in(parent, &pid_view)));
	return 0;
}

/* An exec renames its task right after it has started the events that have enable_on_exec. */
SEC("tp_btf/task_rename")
int BPF_PROG(tally_exec, struct task_struct *task)
{
	if (!held_tid || task_tid_in(task, &pid_view) != held_tid)
		return 0;
	set_watched(held_tid, true);
	held_tid = 0;
	post_cut(bpf_get_smp_processor_id(), bpf_get_current_task(), owner_of(task));
	return 0;
}

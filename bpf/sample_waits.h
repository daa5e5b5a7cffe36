/*
 * Time off the CPU. A task's stack is taken when it is switched out, and its wait is added up when it is
 * switched in: asleep until it was woken, and runnable from then on.
 */
#pragma once

#include "bpf/sample_rows.h"

enum {
	TASK_UNINTERRUPTIBLE = 0x2,
	TASK_WAKEKILL = 0x100,
	TASK_NOLOAD = 0x400,
};

enum wait_taker {
	TAKEN_AT_SWITCH = 1,
	TAKEN_BY_ITERATOR,
};

/* Only the tasks that are followed have one. */
struct wait {
	u64 since; /* 0 while it runs */
	u64 runnable_since;
	u64 key;      /* of its stack; 0 if that could not be sent */
	u64 run_time; /* the task's, when it began */
	u64 quota_queue, throttled_before;
	u64 held_exec_id; /* plus 1, of a command that has yet to exec */
	u64 taker;	  /* 0 until timing has ended */
	u8 state;	  /* until it is runnable */
	bool from_start;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct wait);
} waits SEC(".maps");

/* The iterator runs with interrupts on, so it cannot use a CPU's own. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct walk);
} iterator_walk SEC(".maps");

u32 wait_phase;
u64 wait_epoch;	     /* rises so that no new wait has an earlier key */
bool lists_keys;     /* the iterator only writes the key of each task's last wait */
u64 untracked_waits; /* tasks for whose state there was no memory */

static __always_inline u16 wait_event(void)
{
	return settings.event_count - 1;
}

static __always_inline struct wait *follow(struct task_struct *task)
{
	struct wait *wait = bpf_task_storage_get(&waits, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!wait)
		__sync_fetch_and_add(&untracked_waits, 1);
	return wait;
}

static __always_inline bool is_in_chosen_place(struct task_struct *task, u32 cpu)
{
	return (!settings.by_chosen_cpu || is_chosen(CHOSEN_CPU, cpu)) && in_chosen_cgroup(task);
}

static __always_inline bool is_timed(const struct wait *wait, struct task_struct *task, u32 cpu)
{
	return wait->held_exec_id != task->self_exec_id + 1 && is_in_chosen_place(task, cpu);
}

/* False outside our PID namespace. Inside it, also once a task has been reaped but is still running. */
static __always_inline bool has_id(struct task_struct *task)
{
	struct pid_view view = our_pid_view();

	return task_tid_in(task, &view);
}

static __always_inline void become_runnable(struct wait *wait, struct task_struct *task, u64 time)
{
	wait->runnable_since = time;
	wait->quota_queue = task_quota_queue(task);
	wait->throttled_before = queue_throttled_time(wait->quota_queue);
}

static __always_inline void begin_wait(struct wait *wait, struct task_struct *task, u32 state, u64 time)
{
	/* Killable waits without I/O, such as vfork()'s, and idle workers only look like disk waits. */
	bool disk = state & TASK_UNINTERRUPTIBLE &&
		    (BPF_CORE_READ_BITFIELD(task, in_iowait) || !(state & (TASK_WAKEKILL | TASK_NOLOAD)));

	wait->state = disk ? WAIT_DISK : WAIT_SLEEP;
	wait->runnable_since = wait->taker = 0;
	if (!state)
		become_runnable(wait, task, time);
	wait->run_time = task->se.sum_exec_runtime;
	wait->since = time;
}

/*
 * Whether there is a wait, and it is `taker`'s to add up. At the end the iterator takes those that are open,
 * but a task may return and exit before its turn.
 */
static __always_inline bool take_wait(struct wait *wait, enum wait_taker taker)
{
	return wait->since && (READ_ONCE(wait_phase) == WAITS_TIMED ||
			       (__sync_val_compare_and_swap(&wait->taker, 0, taker) ?: taker) == taker);
}

/* Now, unless the task has run since: some kernels do not trace every switch. */
static __always_inline u64 wait_end(const struct wait *wait, struct task_struct *task)
{
	return bpf_ktime_get_ns() - (task->se.sum_exec_runtime - wait->run_time);
}

/* Splits a wait that ends at `time` into its states, in ns. */
__noinline int measure_wait(const struct wait *wait, u64 time, u64 (*parts)[WAIT_STATE_COUNT])
{
	if (!wait || !parts || time < wait->since)
		return 0;

	u64 woken = wait->runnable_since && wait->runnable_since < time ? wait->runnable_since : time;
	u64 runnable = time - woken;
	s64 throttled = runnable ? queue_throttled_time(wait->quota_queue) - wait->throttled_before : 0;

	throttled = throttled < 0 ? 0 : (u64)throttled > runnable ? (s64)runnable : throttled;
	(*parts)[wait->state == WAIT_DISK ? WAIT_DISK : WAIT_SLEEP] = woken - wait->since;
	(*parts)[WAIT_RUN_QUEUE] = runnable - throttled;
	(*parts)[WAIT_THROTTLED] = throttled;
	return 0;
}

static __always_inline void describe_wait(struct walk *walk, const struct wait *wait)
{
	walk->message = (struct sample_message){ .kind = MESSAGE_WAIT,
						 .time = wait->since,
						 .table = READ_ONCE(current_table),
						 .result = UNWIND_WHOLE };
}

static __always_inline void end_wait(struct walk *walk, struct wait *wait, struct task_struct *task)
{
	struct sample_message *message = &walk->message;
	u64 parts[WAIT_STATE_COUNT] = {};

	measure_wait(wait, wait_end(wait, task), &parts);
	describe_wait(walk, wait);
	wait->since = 0;
	for (u32 state = 0; state < WAIT_STATE_COUNT; state++) {
		message->key = wait->key + state;
		message->period = parts[state];
		if (message->period &&
		    (!wait->key ||
		     (!add_to_row(message, message->key, message->period, true) && !send_message(walk))))
			count_loss(wait_event());
	}
}

static __always_inline u64 unique_key(struct sample_message *message)
{
	message->key = sample_mix(message->key, message->time);
	return finish_key(message);
}

/* Returns the key of the current stack, or 0. */
static __always_inline u64 announce_stack(void *ctx, struct walk *walk, struct task_struct *task)
{
	struct sample_message *message = &walk->message;

	describe_task(walk, task, wait_event());
	take_kernel_frames(walk, bpf_get_stack(ctx, walk->frames, SAMPLE_KERNEL_DEPTH * sizeof(u64), 0));
	add_user_stack(ctx, walk, task);
	message->kind = MESSAGE_WAIT_STACK;
	message->key = sample_mix(message->key, READ_ONCE(wait_epoch));
	message->key = message->missed ? unique_key(message) : finish_key(message);
	if (was_announced(message->key))
		return message->key;
	if (!send_message(walk))
		return 0;
	note_announced(message->key);
	return message->key;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(tally_switch, bool preempt, struct task_struct *previous, struct task_struct *next, u32 state)
{
	struct wait *leaving = bpf_task_storage_get(&waits, previous, NULL, 0);
	struct wait *arriving = bpf_task_storage_get(&waits, next, NULL, 0);
	bool follows_either = leaving;

	/* The compiler would test both at once with an OR, which older verifiers refuse on pointers. */
	barrier_var(follows_either);
	if (!follows_either && !arriving)
		return 0;

	struct walk *walk = item_at(&walks, CONTEXT_SWITCH);

	if (!walk)
		return 0;
	set_busy(CONTEXT_SWITCH, true);
	if (arriving && take_wait(arriving, TAKEN_AT_SWITCH))
		end_wait(walk, arriving, next);
	if (!leaving)
		goto done;
	if (take_wait(leaving, TAKEN_AT_SWITCH))
		end_wait(walk, leaving, previous);
	if (READ_ONCE(wait_phase) != WAITS_TIMED)
		goto done;
	leaving->from_start = false;
	if (state != TASK_DEAD && has_id(previous) &&
	    is_timed(leaving, previous, bpf_get_smp_processor_id())) {
		leaving->key = announce_stack(ctx, walk, previous);
		/* A pending signal keeps a task runnable, whatever state it had asked for. */
		begin_wait(leaving, previous, preempt || !previous->__state ? 0 : state, walk->message.time);
	}
done:
	set_busy(CONTEXT_SWITCH, false);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(tally_wakeup, struct task_struct *task)
{
	struct wait *wait = bpf_task_storage_get(&waits, task, NULL, 0);

	if (wait && wait->since && !wait->runnable_since)
		become_runnable(wait, task, bpf_ktime_get_ns());
	return 0;
}

/* A task's state is made here, because sched_switch holds a lock that allocating may need. */
SEC("tp_btf/sched_process_fork")
int BPF_PROG(tally_fork, struct task_struct *parent, struct task_struct *child)
{
	/* The iterator sees no task outside our PID namespace, so a sum over those would be a partial one. */
	if (settings.all_tasks ? has_id(child)
			       : settings.inherit && bpf_task_storage_get(&waits, parent, NULL, 0))
		follow(child);
	return 0;
}

static __always_inline void adopt(struct task_struct *task)
{
	struct pid_view view = our_pid_view();

	if (!settings.all_tasks && !is_chosen(CHOSEN_PROCESS, task_pid_in(task, &view)) &&
	    !is_chosen(CHOSEN_THREAD, task_tid_in(task, &view)))
		return;

	struct wait *wait = follow(task);

	if (wait && settings.starts_on_exec)
		wait->held_exec_id = task->self_exec_id + 1;
}

/* For a task that is off the CPU when timing starts. User space reads its stack. */
static __always_inline void write_first_wait(struct seq_file *out, struct walk *walk, struct wait *wait,
					     struct task_struct *task)
{
	struct sample_message *message = &walk->message;
	u32 state = task->__state;

	if (task_is_on_cpu(task) || state == TASK_DEAD || (wait->since && !wait->from_start) ||
	    !is_timed(wait, task, task_last_cpu(task)))
		return;
	describe_task(walk, task, wait_event());
	message->kind = MESSAGE_WAIT_STACK;
	message->cpu = task_last_cpu(task);
	/* The kernel runs this again for a task whose output did not fit. */
	if (!wait->since) {
		wait->key = unique_key(message);
		wait->from_start = true;
		begin_wait(wait, task, state, message->time);
	}
	take_kernel_frames(walk,
			   bpf_get_task_stack(task, walk->frames, SAMPLE_KERNEL_DEPTH * sizeof(u64), 0));
	message->key = wait->key;
	if (read_user_registers(walk, task)) {
		start_walk(walk);
		bound_stack(walk, task);
	}
	bpf_seq_write(out, walk, message_size(walk));
	if (message->result == UNWIND_MORE)
		bpf_seq_write(out, &walk->rest, sizeof(walk->rest));
}

static __always_inline void write_open_wait(struct seq_file *out, struct walk *walk, const struct wait *wait,
					    struct task_struct *task)
{
	u64 parts[WAIT_STATE_COUNT] = {};

	measure_wait(wait, wait_end(wait, task), &parts);
	describe_wait(walk, wait);
	for (u32 state = 0; state < WAIT_STATE_COUNT; state++) {
		walk->message.key = wait->key + state;
		walk->message.period = parts[state];
		if (parts[state])
			bpf_seq_write(out, &walk->message, sizeof(walk->message));
	}
}

/* Run over all tasks once in each phase, and to list the keys in use. */
SEC("iter/task")
int tally_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct walk *walk = item_at(&iterator_walk, 0);

	if (!task || !walk)
		return 0;
	if (wait_phase == WAITS_ADOPT) {
		adopt(task);
		return 0;
	}

	struct wait *wait = bpf_task_storage_get(&waits, task, NULL, 0);

	if (wait && lists_keys)
		bpf_seq_write(ctx->meta->seq, &wait->key, sizeof(wait->key));
	else if (wait && wait_phase == WAITS_TIMED)
		write_first_wait(ctx->meta->seq, walk, wait, task);
	else if (wait && wait_phase == WAITS_PAUSED)
		wait->since = 0;
	else if (wait && take_wait(wait, TAKEN_BY_ITERATOR))
		write_open_wait(ctx->meta->seq, walk, wait, task);
	return 0;
}

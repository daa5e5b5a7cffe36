/*
 * Time on the run queue. The scheduler adds a task's wait to its run_delay when it runs and when it migrates,
 * so the wait to charge is the growth since it was last booked. No hook on wake-ups is needed.
 */
#pragma once

#include "bpf/count_rows.h"

/* Each task's run_delay when it was last booked, above a tag that tells tasks of the same slot apart. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, u32);
	__type(value, u64);
	__uint(max_entries, 1);
} run_delays SEC(".maps");

static __always_inline u64 *saved_run_delay(struct task_struct *task, u8 *tag)
{
	u32 slot = (u32)task->pid % COUNT_DELAY_SLOTS;

	*tag = (u32)task->pid / COUNT_DELAY_SLOTS + 1;
	return task->pid ? bpf_map_lookup_elem(&run_delays, &slot) : NULL;
}

/* For a task that is about to run: finds how much of its run_delay has been booked. */
static __always_inline void recall_waiting(struct count_cpu *state, struct task_struct *task)
{
	u8 tag;

	if (!config.count_waiting)
		return;
	u64 *slot = saved_run_delay(task, &tag), saved = slot ? READ_ONCE(*slot) : 0;

	state->run_delay = task->sched_info.pcount ? task->sched_info.run_delay : 0;
	if ((u8)saved == tag && saved >> 8 < state->run_delay)
		state->run_delay = saved >> 8;
}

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

/* Changes of owner without a switch: the queue of cuts that each CPU has. See struct count_cpu. */
#pragma once

#include "bpf/count_rows.h"

/* Changes of owner that found their CPU's queue full, and took effect only at its next switch or flush. */
u64 cuts_lost;

static __always_inline bool cuts_are_waiting(struct count_cpu *state)
{
	return (config.owner_kind == COUNT_BY_CGROUP || config.starts_on_exec) &&
	       READ_ONCE(state->cuts_posted) != state->cuts_applied;
}

/*
 * Queues a change of owner for the task that runs on `cpu`, which is the caller's if `here`. The kernel's
 * locks keep posters apart.
 */
static __always_inline void post_cut(u32 cpu, struct count_cpu *state, struct task_struct *task, u64 owner,
				     bool here)
{
	u32 posted = state->cuts_posted, queued = posted - READ_ONCE(state->cuts_applied);
	struct count_row *cut = cpu_row(state, COUNT_ROW_CUTS + posted % COUNT_CUTS);

	if (!state->counting)
		return;
	if (queued >= COUNT_CUTS) {
		__sync_fetch_and_add(&cuts_lost, 1);
		return;
	}
	state->cut_tasks[posted % COUNT_CUTS] = (u64)task;
	cut->key = owner;
	cut->has_hardware = here;
	read_software(state, cut, 0, 0);
	if (here)
		read_hardware(cpu, state, cut);
	/* The wait that ended when the task got this CPU is not booked yet, and came before the cut. */
	if (config.count_waiting)
		cut->words[COUNT_WORD_WAITING] +=
			BPF_CORE_READ(task, sched_info.run_delay) - state->run_delay;
	/* An exchange, because it orders the writes above before itself. */
	__sync_lock_test_and_set(&state->cuts_posted, posted + 1);
	/* A hardware count is split by time at a cut from afar. Flushing soon leaves little to split. */
	if ((!here && config.hardware_events) || queued >= COUNT_CUTS / 4)
		ask_for_flush();
}

/* A cut may have raced with the base or with now, so its part is kept between them. */
static __always_inline u64 part_before_cut(u64 base, u64 cut, u64 now)
{
	s64 part = (s64)(cut - base);

	return part < 0 ? 0 : (u64)part > now - base ? now - base : (u64)part;
}

static __always_inline void charge_up_to_cut(u32 cpu, struct count_cpu *state, const struct count_row *cut)
{
	struct count_row *total = owner_row(cpu, state), *base = cpu_row(state, COUNT_ROW_BASE),
			 *now = cpu_row(state, COUNT_ROW_NOW);
	u64 began = base->words[COUNT_WORD_TIME], words = WORDS,
	    read = config.hardware_events && cut->has_hardware ? words : SOFTWARE_END;

	for (u64 word = 0; word < read; word++)
		charge_word(total, base, word,
			    part_before_cut(base->words[word], cut->words[word], now->words[word]));
	if (!config.hardware_events)
		return;
	/* In 1/2^20. */
	u64 share = ((base->words[COUNT_WORD_TIME] - began) << 10) /
		    (((now->words[COUNT_WORD_TIME] - began) >> 10) + 1);

	for (u64 word = read; word < words; word++) {
		u64 whole = now->words[word] - base->words[word];

		charge_word(total, base, word, (whole >> 20) * share + ((whole & 0xfffff) * share >> 20));
	}
}

/* Applies the oldest queued cut. COUNT_ROW_NOW has been read. */
__noinline int apply_cut(u32 cpu)
{
	struct count_cpu *state = cpu_state(cpu);

	/* An atomic read, because it orders itself before the reads below. */
	if (!state || __sync_val_compare_and_swap(&state->cuts_posted, 0, 0) == state->cuts_applied)
		return 0;
	u32 index = state->cuts_applied % COUNT_CUTS;
	const struct count_row *cut = cpu_row(state, COUNT_ROW_CUTS + index);

	if (state->cut_tasks[index] == state->task) {
		charge_up_to_cut(cpu, state, cut);
		state->owner = cut->key;
	}
	WRITE_ONCE(state->cuts_applied, state->cuts_applied + 1);
	return 0;
}

/*
 * The way into tally_settle, which charges what a CPU has done so far. The other programs reach it by a tail
 * call, because a function would be verified once for each, at the start of every run.
 */
#pragma once

#include "bpf/count_rows.h"

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(u32));
} settler SEC(".maps");
/* Always 0. For a constant, the kernel would patch each caller's code, and interrupt every CPU to do so. */
u32 settler_index;

/* For raw_tp programs that cannot be preempted. `here` is the running CPU's. Returns only if it fails. */
static __always_inline void settle(void *context, struct count_cpu *here, enum count_command command)
{
	/* This keeps tally_control out, so from here on the CPU cannot be stopped. */
	WRITE_ONCE(here->command, command);
	here->may_have_migrated = true;
	if (command != COUNT_CATCH_UP || READ_ONCE(here->counting))
		bpf_tail_call(context, &settler, settler_index);
	WRITE_ONCE(here->command, COUNT_NO_COMMAND);
}

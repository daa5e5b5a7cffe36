/* Charges each stretch of a CPU's time, and what its counters saw in it, to an owner. See count_maps.h. */
#include "bpf/count_cgroups.h"
#include "bpf/count_threads.h"
#include "bpf/count_waiting.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Those of the tracepoint sched_switch. */
struct switch_arguments {
	u64 preempt;
	struct task_struct *prev, *next;
	u64 prev_state;
};

/* What tally_find_event found. */
u64 found_event;

static __always_inline u64 owner_of(struct task_struct *task)
{
	if (config.owner_kind == COUNT_BY_MACHINE)
		return COUNT_OWNER_ALL;
	if (config.owner_kind == COUNT_BY_CGROUP)
		return task->pid ? cgroup_owner(task) : COUNT_OWNER_IDLE;
	return thread_owner(task, tid_of(task));
}

/* Charges all that this CPU has done up to now to the owners that it has had. */
static __always_inline void end_stretch(u32 cpu, struct count_cpu *state)
{
	struct count_row *now = cpu_row(state, COUNT_ROW_NOW);

	/* A read by a helper is a sixth of the cost of a switch, and most switches follow no migration. */
	read_software(state, now, state->may_have_migrated ? 0 : config.migrations_word, config.event_type);
	state->may_have_migrated = false;
	read_hardware(cpu, state, now);
#pragma nounroll
	for (u32 i = 0; i < COUNT_CUTS && cuts_are_waiting(state); i++)
		apply_cut(cpu);
	charge(cpu, state);
}

/* Read anew for each test. Were it kept, the verifier would go through all of turn_to() for either answer. */
static __always_inline bool is_switch(struct count_cpu *state)
{
	return !READ_ONCE(state->command);
}

/* Goes on with `next`, which is the running task itself unless this is a switch. */
static __always_inline void turn_to(u32 cpu, struct count_cpu *state, struct task_struct *next,
				    bool last_switch)
{
	struct task_struct *running = bpf_get_current_task_btf();

	state->switches += state->task != (u64)next || is_switch(state);
	if (config.count_cgroup_switches)
		state->cgroup_switches +=
			task_cgroup(running, config.cgroup_v1) != task_cgroup(next, config.cgroup_v1);
	book_waiting(state, running);
	follow_exec(state, running);
	u64 owner = owner_of(next);

	if (owner != state->owner || cuts_are_waiting(state) || !is_switch(state))
		end_stretch(cpu, state);
	report_if_exited(state, running, last_switch);
	state->owner = owner;
	if (state->task != (u64)next || is_switch(state))
		recall_waiting(state, next);
	state->task = (u64)next;
	if (follows_threads())
		state->pid = next->pid;
	if (config.migrations_word && (!is_switch(state) || task_counts_migration_on_arrival(next)))
		state->may_have_migrated = true;
}

static __always_inline bool is_last_switch(const struct switch_arguments *arguments)
{
	return config.owner_kind == COUNT_BY_THREAD && (u32)arguments->prev_state == TASK_DEAD &&
	       !arguments->preempt;
}

/* For kernels without casts, where only this type of program can read `next` with plain loads. */
SEC("tp_btf/sched_switch")
int tally_switch(struct switch_arguments *arguments)
{
	u32 cpu = bpf_get_smp_processor_id();
	struct count_cpu *state = cpu_state(cpu);

	if (state && state->counting)
		turn_to(cpu, state, arguments->next, is_last_switch(arguments));
	return 0;
}

static __always_inline void flush(u32 cpu, u8 next_table)
{
	struct count_cpu *state = cpu_state(cpu);

#pragma nounroll
	for (u32 slot = 0; slot < 1 << COUNT_CACHE_BITS; slot++)
		spill(cpu, slot);
	if (state)
		state->table = next_table;
}

/* Where there are casts this takes the switches too, so that turn_to() is verified only once. */
SEC("raw_tp/sched_switch")
int tally_settle(struct switch_arguments *arguments)
{
	u32 cpu = bpf_get_smp_processor_id();
	struct count_cpu *here = cpu_state(cpu);
	struct task_struct *next = bpf_get_current_task_btf();
	bool last_switch = false;

	if (!here || (is_switch(here) && !here->counting))
		return 0;
	if (config.task_type) {
		if (is_switch(here)) {
			next = arguments->next;
			last_switch = is_last_switch(arguments);
		}
		next = cast_to(next, config.task_type);
	}
	if (READ_ONCE(here->command) != COUNT_FLUSH_OFFLINE)
		turn_to(cpu, here, next, last_switch);
	if (READ_ONCE(here->command) > COUNT_CATCH_UP)
		flush(here->flushed_cpu, here->next_table);
	barrier();
	WRITE_ONCE(here->command, COUNT_NO_COMMAND);
	return 0;
}

/*
 * Some kernels keep certain tasks out of tracing, and with them the switch from such a task to any other.
 * This tracepoint (Linux 6.16) then tells of the arrival, from the new task's side.
 */
SEC("raw_tp/sched_exit_tp")
int BPF_PROG(tally_arrive)
{
	struct count_cpu *here = cpu_state(bpf_get_smp_processor_id());

	if (here && here->task != (u64)bpf_get_current_task_btf())
		settle(ctx, here, COUNT_CATCH_UP);
	return 0;
}

/*
 * Run by user space on the CPU that it names. It cannot interrupt a switch, which has interrupts off.
 * Returns true if it must be run again.
 */
SEC("raw_tp")
int BPF_PROG(tally_control, enum count_command command, u32 cpu, u32 next_table)
{
	struct count_cpu *here = cpu_state(bpf_get_smp_processor_id()), *state = cpu_state(cpu);

	if (!here || !state)
		return false;
	if (here->command || state->command)
		return true;
	if (command == COUNT_START) {
		state->task = 0;
		state->cuts_applied = state->cuts_posted;
	}
	if (command == COUNT_START || command == COUNT_FLUSH_OFFLINE)
		state->owner = COUNT_OWNER_NONE;
	if (command != COUNT_FLUSH_OFFLINE)
		state->counting = command != COUNT_STOP;
	here->flushed_cpu = cpu;
	here->next_table = next_table;
	settle(ctx, here, command);
	return false;
}

/* Run by user space in its own context, to learn what only the kernel knows of it. */
SEC("raw_tp")
int BPF_PROG(tally_find_event, int fd)
{
	if (config.in_pid_namespace)
		pid_view = current_pid_view();
	found_event = (u64)own_file_object(fd);
	return 0;
}

#include "records/sample.h"

#include "records/branch.h"
#include "records/machine.h"

static void push(struct unwind_stack *stack, u64 address)
{
	if (stack->depth < ARRAY_SIZE(stack->frames))
		stack->frames[stack->depth++] = address;
}

static enum cpumode mode_of(const struct record *record)
{
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return CPUMODE_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
		return CPUMODE_HYPERVISOR;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return CPUMODE_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return CPUMODE_GUEST_USER;
	default:
		return CPUMODE_USER;
	}
}

/* A kernel caller is left as its return address; records/last_calls.h says why. */
static void split_chain(const struct record *record, bool keeps_zeros, struct sample_stacks *stacks)
{
	struct unwind_stack *part = NULL;

	for (size_t i = 0; i < record->sample.chain.count; i++) {
		u64 address = record_word(record, record->sample.chain, i);

		if (address == (u64)PERF_CONTEXT_KERNEL)
			part = &stacks->kernel;
		else if (address == (u64)PERF_CONTEXT_USER)
			part = &stacks->user;
		else if (address >= (u64)PERF_CONTEXT_MAX)
			part = NULL;
		else if (part && (address || keeps_zeros))
			push(part, address - (part == &stacks->user && part->depth));
	}
}

static bool may_be_in_exec_or_exit(enum unwind_arch arch, const struct unwind_frame *frame)
{
	enum {
		RCX = 2,
		X8 = 8,
		ARM64_EXIT = 93,
		ARM64_EXIT_GROUP = 94,
		ARM64_EXECVE = 221,
		ARM64_EXECVEAT = 281
	};
	u64 call = frame->registers[X8];

	/* x86 keeps no system call number where we can see it, but any call leaves its return in rcx. */
	if (arch == UNWIND_X86_64)
		return frame->registers[RCX] == frame->pc;
	return call == ARM64_EXIT || call == ARM64_EXIT_GROUP || call == ARM64_EXECVE ||
	       call == ARM64_EXECVEAT;
}

/* A task that is exiting, or is between two programs, has the registers of memory that it has given up. */
static bool has_left_its_memory(struct machine *machine, const struct record *record,
				const struct unwind_frame *frame)
{
	if (mode_of(record) != CPUMODE_KERNEL || record->sample.stack_size)
		return false;
	const struct process *process = tasks_process(machine->tasks, record->pid, record->time);

	return record->tid < 0 || (process && process->ended <= record->time) ||
	       may_be_in_exec_or_exit(machine->arch, frame);
}

static const char *unwind_copied_stack(struct machine *machine, const struct record *record, u64 time,
				       struct unwind_stack *out)
{
	const struct record_registers *registers = &record->sample.user_registers;
	struct unwind_request request = { .arch = machine->arch,
					  .stack = record->sample.stack,
					  .stack_size = record->sample.stack_size };
	u64 values[64];

	for (size_t i = 0; i < registers->values.count; i++)
		values[i] = record_word(record, registers->values, i);
	if (!unwind_frame_from_perf(machine->arch, registers->mask, values, &request.frame))
		return unwind_result_text(UNWIND_BROKEN);
	if (has_left_its_memory(machine, record, &request.frame))
		return NULL;
	if (registers->abi != PERF_SAMPLE_REGS_ABI_64) {
		push(out, request.frame.pc);
		return "32-bit code";
	}
	request.stack_address = request.frame.registers[unwind_machine(machine->arch).sp];
	return unwind_result_text(machine_unwind(machine, record->pid, time, &request, out));
}

/* The kernel does not say why its walk of frame pointers ended, but the rules of the last frame do. */
static const char *judge_chain(struct machine *machine, const struct record *record,
			       const struct unwind_stack *chain)
{
	struct unwind_request request = {
		.arch = machine->arch, .frame = { .pc = chain->frames[chain->depth - 1] + 1, .calling = true }
	};
	struct unwind_stack rest;

	rest.depth = 0;
	bool whole = machine_unwind(machine, record->pid, record->time, &request, &rest) == UNWIND_WHOLE;

	return whole ? NULL : unwind_result_text(UNWIND_BROKEN);
}

/* Intel's LBR can keep the user stack, as the calls that have not yet returned. */
static void take_recorded_calls(const struct record *record, struct unwind_stack *user)
{
	user->depth = 0;
	push(user, branch_at(record, 0).to);
	for (size_t i = 0; i < branch_count(record); i++)
		push(user, branch_at(record, i).from);
}

void sample_clear_stacks(const struct record *record, struct sample_stacks *out)
{
	enum cpumode mode = mode_of(record);

	out->kernel.depth = out->user.depth = 0;
	out->foreign_mode = mode == CPUMODE_KERNEL ? 0 : mode;
	out->unfinished = NULL;
	out->has_return_addresses = false;
}

void sample_find_stacks(struct machine *machine, const struct record *record, u64 time,
			struct sample_stacks *out)
{
	sample_clear_stacks(record, out);
	if (out->foreign_mode)
		return;
	split_chain(record, !machine->live, out);
	if (record->sample.branches_are_calls && record->sample.branches.count) {
		take_recorded_calls(record, &out->user);
	} else if (out->user.depth) {
		out->has_return_addresses = true;
		out->unfinished = machine->live ? judge_chain(machine, record, &out->user) : NULL;
	} else if (record->sample.user_registers.abi != PERF_SAMPLE_REGS_ABI_NONE &&
		   (machine->live || record->sample.stack)) {
		out->unfinished = unwind_copied_stack(machine, record, time, &out->user);
	}
}

void sample_start_at_ip(const struct record *record, struct sample_stacks *stacks)
{
	struct unwind_stack *innermost = mode_of(record) == CPUMODE_USER ? &stacks->user : &stacks->kernel;

	/* A precise sample of user code may have been taken only once the task was in the kernel. */
	if (innermost == &stacks->user)
		stacks->kernel.depth = 0;
	innermost->frames[0] = record->sample.ip;
	innermost->depth = MAX(innermost->depth, 1);
}

struct batch_sample sample_describe(const struct record *record, u64 time, const struct sample_stacks *stacks)
{
	return (struct batch_sample){ .time = time,
				      .pid = record->pid,
				      .tid = record->tid,
				      .cpu = record->cpu,
				      .cgroup = record->sample.cgroup,
				      .kernel_frames = stacks->kernel.frames,
				      .kernel_depth = stacks->kernel.depth,
				      .user_frames = stacks->user.frames,
				      .user_depth = stacks->user.depth,
				      .foreign_mode = stacks->foreign_mode,
				      .unfinished = stacks->unfinished };
}

void sample_add(struct batch *batch, struct machine *machine, const struct record *record)
{
	struct sample_stacks stacks;

	sample_find_stacks(machine, record, record->time, &stacks);
	sample_start_at_ip(record, &stacks);
	struct batch_sample sample = sample_describe(record, record->time, &stacks);

	batch_count(batch, batch_row(batch, machine, &sample), record->event, 1, record->sample.period,
		    record->time);
	branches_of_sample(batch, machine, &sample, record, true);
}

#include "collect/sample_bpf_waits.h"

#include <bpf/bpf.h>
#include <sys/uio.h>

#include "base/file.h"
#include "collect/engine.h"

#include <sample.skel.h>

static const char *const state_names[WAIT_STATE_COUNT] = {
	[WAIT_SLEEP] = "sleep",
	[WAIT_DISK] = "disk",
	[WAIT_RUN_QUEUE] = "run queue",
	[WAIT_THROTTLED] = "throttled",
};

static struct sample_kernel *kernel_of(const struct sample_waits *waits)
{
	return waits->finisher->cache.kernel;
}

static size_t wait_event(const struct sample_waits *waits)
{
	return kernel_of(waits)->settings.event_count - 1;
}

/* Runs the iterator over every task. What it writes depends on the phase. */
static struct error *visit_tasks(struct sample_waits *waits, struct strbuf *out)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(kernel_of(waits)->skeleton->links.tally_tasks));

	/* A read gives up with EAGAIN after a million tasks without output. */
	while (fd < 0 || !file_read_fd(fd, SIZE_MAX, out))
		if (fd < 0 || errno != EAGAIN)
			return error_system(errno, "cannot list the tasks that are waiting");
	return NULL;
}

static struct error *choose_target(struct sample_kernel *kernel, const struct target *target)
{
	if (target->kind == TARGET_COMMAND)
		TRY(sample_kernel_choose(kernel, CHOSEN_PROCESS, target->launch->pid));
	vec_for_each(pid, &target->pids)
		TRY(sample_kernel_choose(kernel, CHOSEN_PROCESS, *pid));
	vec_for_each(tid, &target->tids)
		TRY(sample_kernel_choose(kernel, CHOSEN_THREAD, *tid));
	if (target->has_cpu_list)
		cpuset_for_each(cpu, &target->cpus)
			TRY(sample_kernel_choose(kernel, CHOSEN_CPU, cpu));
	return NULL;
}

struct error *sample_waits_attach(struct sample_waits *waits)
{
	AUTO_STRBUF struct strbuf nothing = {};

	TRY(choose_target(kernel_of(waits), waits->finisher->host->request->target));
	if (sample_bpf__attach(kernel_of(waits)->skeleton))
		return engine_bpf_error(errno, "attach to the scheduler");
	return kernel_of(waits)->skeleton->links.tally_tasks ? visit_tasks(waits, &nothing) : NULL;
}

/* A program cannot read another task's memory. Returns how much of it there is. */
static size_t read_stack(pid_t tid, const struct sample_rest *rest, void *out)
{
	struct iovec local = { out, rest->stack_size };
	struct iovec remote = { (void *)rest->stack_address, rest->stack_size };
	ssize_t size = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	return MAX(size, 0);
}

struct error *sample_waits_start(struct sample_waits *waits)
{
	AUTO_STRBUF struct strbuf output = {};
	AUTO_FREE void *bytes = mem_alloc(1, SAMPLE_STACK_LIMIT);

	kernel_of(waits)->skeleton->bss->wait_phase = WAITS_TIMED;
	TRY(visit_tasks(waits, &output));
	for (size_t at = 0; at < output.length;) {
		const struct sample_stack *stack = (const void *)(output.text + at);
		const struct sample_rest *rest = sample_stack_rest(stack);
		size_t size = rest ? read_stack((pid_t)stack->message.tid, rest, bytes) : 0;

		sample_waits_remember(waits, sample_stack_finish(waits->finisher, stack, bytes, size));
		at += sample_stack_size(stack) + (rest ? sizeof(*rest) : 0);
	}
	return NULL;
}

void sample_waits_stop(struct sample_waits *waits)
{
	struct sample_kernel *kernel = kernel_of(waits);

	kernel->skeleton->bss->wait_phase = WAITS_ENDED;
	sample_kernel_settle(kernel);
}

struct error *sample_waits_add_open(struct sample_waits *waits, struct batch *batch)
{
	AUTO_STRBUF struct strbuf output = {};

	TRY(visit_tasks(waits, &output));
	for (size_t at = 0; at < output.length; at += sizeof(struct sample_message)) {
		const struct sample_message *wait = (const void *)(output.text + at);

		sample_waits_add(waits, &(struct sample_row){ wait->key, 1, wait->period, wait->time },
				 batch);
	}
	return NULL;
}

struct error *sample_waits_forget_open(struct sample_waits *waits)
{
	AUTO_STRBUF struct strbuf nothing = {};

	kernel_of(waits)->skeleton->bss->wait_phase = WAITS_PAUSED;
	return visit_tasks(waits, &nothing);
}

void sample_waits_remember(struct sample_waits *waits, const struct sample_stack *stack)
{
	const struct sample_bpf__bss *variables = kernel_of(waits)->skeleton->bss;
	struct map_entry *entry = map_insert(&waits->stacks, stack->message.key);
	size_t depth = stack->message.kernel_depth, skipped = 0;

	if (entry->pointer)
		return;
	/* Drop the frames up to the last one in the scheduler, as /proc/PID/stack does. */
	for (size_t i = 0; i < depth && (!skipped || i == skipped); i++)
		if (stack->frames[i] >= variables->scheduler_start &&
		    stack->frames[i] < variables->scheduler_end)
			skipped = i + 1;

	struct sample_stack *copy = mem_copy(stack, sample_stack_size(stack));

	copy->message.kernel_depth -= skipped;
	memmove(copy->frames, copy->frames + skipped, sample_stack_size(copy) - sizeof(*copy));
	entry->pointer = copy;
}

void sample_waits_add(struct sample_waits *waits, const struct sample_row *row, struct batch *batch)
{
	u64 state = row->key % WAIT_STATE_COUNT;
	const struct sample_stack *stack = map_get(&waits->stacks, row->key - state);

	if (!stack) {
		batch_lose(batch, wait_event(waits), LOSS_RING_FULL, row->samples);
		return;
	}
	/* The stack may have been sent long ago, but its process is known while any thread of it waits. */
	u32 index = sample_stack_row(waits->finisher, stack, row->last_time,
				     &(struct batch_label){ "state", .text = state_names[state] }, 1, batch);

	batch_count(batch, index, wait_event(waits), row->samples, row->period, row->last_time);
}

void sample_waits_add_losses(struct sample_waits *waits, struct batch *batch)
{
	u64 untracked = kernel_of(waits)->skeleton->bss->untracked_waits;

	if (untracked != waits->reported_untracked)
		batch_lose(batch, wait_event(waits), LOSS_OTHER, untracked - waits->reported_untracked);
	waits->reported_untracked = untracked;
}

void sample_waits_free(struct sample_waits *waits)
{
	map_for_each(entry, &waits->stacks)
		free(entry->pointer);
	map_free(&waits->stacks);
}

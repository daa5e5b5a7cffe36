#include "collect/sample_bpf_waits.h"

#include <sys/uio.h>

#include "collect/sample_bpf_target.h"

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
	TRY(sample_target_visit(kernel_of(waits), &output));
	for (size_t at = 0; at < output.length;) {
		const struct sample_stack *stack = (const void *)(output.text + at);
		const struct sample_rest *rest = sample_stack_rest(stack);
		size_t size = rest ? read_stack((pid_t)stack->message.tid, rest, bytes) : 0;

		sample_waits_remember(waits, sample_stack_finish(waits->finisher, stack, bytes, size));
		at += sample_stack_size(stack) + (rest ? sizeof(*rest) : 0);
	}
	return NULL;
}

struct error *sample_waits_stop(struct sample_waits *waits)
{
	struct sample_kernel *kernel = kernel_of(waits);

	kernel->skeleton->bss->wait_phase = WAITS_ENDED;
	sample_kernel_settle(kernel);
	struct error *err = sample_target_visit(kernel, &waits->open);

	/* Up to here, a task that returned has still ended its own wait. */
	sample_kernel_settle(kernel);
	return err;
}

void sample_waits_add_open(struct sample_waits *waits, struct batch *batch)
{
	AUTO_STRBUF struct strbuf open = MOVE_LEAVING(waits->open, (struct strbuf){});

	for (size_t at = 0; at < open.length; at += sizeof(struct sample_message))
		sample_waits_add_message(waits, (const void *)(open.text + at), batch);
}

struct error *sample_waits_forget_open(struct sample_waits *waits)
{
	AUTO_STRBUF struct strbuf nothing = {};

	kernel_of(waits)->skeleton->bss->wait_phase = WAITS_PAUSED;
	return sample_target_visit(kernel_of(waits), &nothing);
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
	if (stack->message.missed)
		vec_push(&waits->spent, stack->message.key);
	/* The mappings that a long wait began with may be forgotten, but its stack held until its end. */
	u64 time = MAX(row->last_time, waits->finisher->host->machine->forgotten);
	u32 index = sample_stack_row(waits->finisher, stack, time,
				     &(struct batch_label){ "state", .text = state_names[state] }, 1, batch);

	batch_count(batch, index, wait_event(waits), row->samples, row->period, time);
}

void sample_waits_add_message(struct sample_waits *waits, const struct sample_message *wait,
			      struct batch *batch)
{
	sample_waits_add(waits, &(struct sample_row){ wait->key, 1, wait->period, wait->time }, batch);
}

/* One drain late, since a wait's other parts may be in the table that is being filled. */
void sample_waits_forget_spent(struct sample_waits *waits)
{
	size_t kept = 0;

	for (size_t i = 0; i < waits->spent.count; i++) {
		u64 key = waits->spent.items[i];

		if (i >= waits->spent_before) {
			waits->spent.items[kept++] = key;
			continue;
		}
		free(map_get(&waits->stacks, key));
		map_remove(&waits->stacks, key);
	}
	waits->spent_before = waits->spent.count = kept;
}

struct error *sample_waits_retire_stacks(struct sample_waits *waits)
{
	struct sample_kernel *kernel = kernel_of(waits);
	AUTO_STRBUF struct strbuf keys = {};
	AUTO_MAP struct map in_use = {};

	if (waits->stacks.count <= waits->spent.count + kernel->rows.count + 2 * waits->last_in_use)
		return NULL;
	kernel->skeleton->bss->wait_epoch++;
	sample_kernel_settle(kernel);
	kernel->skeleton->bss->lists_keys = true;
	struct error *err = sample_target_visit(kernel, &keys);

	kernel->skeleton->bss->lists_keys = false;
	TRY(err);
	for (size_t at = 0; at < keys.length; at += sizeof(u64))
		map_insert(&in_use, *(const u64 *)(keys.text + at));
	map_for_each(entry, &waits->stacks)
		if (!map_find(&in_use, entry->key))
			vec_push(&waits->spent, entry->key);
	/* Their waits have ended, so the next drain adds up the last of them. */
	waits->spent_before = waits->spent.count;
	waits->last_in_use = in_use.count;
	return NULL;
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
	vec_free(&waits->spent);
}

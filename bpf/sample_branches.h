/* Adds up the branches of each sample, in the tables that its stack is added up in. */
#pragma once

#include "bpf/sample_rows.h"

#include "bpf/branch.h"

struct branch_work {
	struct branch_message out;
	struct {
		u64 from, to, flags;
	} taken[BRANCH_DEPTH + 1]; /* the latest first, and then one without a target */
	u64 keys[BRANCH_DEPTH];
	u64 count;
	u64 is_new; /* a bit for each */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct branch_work);
} branch_works SEC(".maps");

static long find_branch(u32 index, struct branch_work **context)
{
	struct branch_work *work = *context;
	struct sample_message *message = &work->out.message;
	u64 at = BOUNDED(index, BRANCH_DEPTH - 1);
	u64 *key = &work->keys[at];
	struct new_branch *branch = &work->out.branches[BOUNDED(message->period, BRANCH_DEPTH - 1)];

	branch->from = work->taken[at].from;
	branch->to = work->taken[at].to;
	branch->flags = work->taken[at].flags & BRANCH_KEPT_FLAGS;
	branch->start = settings.all_branches ? work->taken[at + 1].to : 0;
	*key = branch_key(message->key, branch);
	if (!add_to_row(message, *key, 0, false)) {
		work->is_new |= 1ULL << at;
		message->period++;
	}
	return 0;
}

static long count_branch(u32 index, struct branch_work **context)
{
	struct branch_work *work = *context;
	u64 at = BOUNDED(index, BRANCH_DEPTH - 1);
	bool is_new = work->is_new >> at & 1;

	add_to_row(&work->out.message, work->keys[at], !is_new, is_new);
	return 0;
}

static __always_inline bool send_branches(struct branch_work *work)
{
	struct sample_message *message = &work->out.message;
	u64 size = sizeof(*message) + BOUNDED(message->period, BRANCH_DEPTH) * sizeof(struct new_branch);

	for (int attempt = 0; attempt < SEND_ATTEMPTS; attempt++)
		if (!bpf_ringbuf_output(&ring, &work->out, size, wakeup_flag(message)))
			return true;
	return false;
}

/* `sample` describes the task, and has no stack yet. If this fails, none of the branches has been counted. */
static __always_inline bool count_branches(struct bpf_perf_event_data *ctx, struct task_struct *task,
					   const struct sample_message *sample)
{
	struct branch_work *work = item_at(&branch_works, 0);
	struct mm_struct *mm = task->mm;

	if (!work)
		return false;
	long size = bpf_read_branch_records(ctx, work->taken, BRANCH_DEPTH * sizeof(work->taken[0]), 0);
	struct sample_message *message = &work->out.message;

	*message = *sample;
	/* An address means other code after an exec, and may after a new mapping. */
	message->key = sample_mix(sample_mix(sample->key, task->self_exec_id), mm ? mm->exec_vm : 0);
	message->kind = MESSAGE_BRANCHES;
	message->table = READ_ONCE(current_table);
	message->period = work->is_new = 0;
	work->count = size > 0 ? (u64)size / sizeof(work->taken[0]) : 0;
	work->taken[BOUNDED(work->count, BRANCH_DEPTH)].to = 0;
	bpf_loop(work->count, find_branch, &work, 0);
	if (message->period && !send_branches(work))
		return false;
	bpf_loop(work->count, count_branch, &work, 0);
	return true;
}

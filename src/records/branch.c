#include "records/branch.h"

#include "records/batch_contents.h"

static u16 flags_of(const struct branch *branch)
{
	return (branch->mispredicted ? BRANCH_MISPREDICTED : 0) | (branch->predicted ? BRANCH_PREDICTED : 0) |
	       (branch->in_transaction ? BRANCH_IN_TRANSACTION : 0) | (branch->aborted ? BRANCH_ABORTED : 0);
}

void branch_count_more(struct batch *batch, u32 row, u64 count, u64 last_time)
{
	struct batch_branch *sum = &batch->branches.items[row];

	sum->taken.count += count;
	sum->last_time = MAX(sum->last_time, last_time);
}

/* `taken` has the start, the labels and the event, and is given the rest. */
static u32 count_once(struct batch_locator *locator, struct profile_branch *taken,
		      const struct branch *branch)
{
	struct batch *batch = locator->batch;

	taken->from = batch_locate(locator, branch->from);
	taken->to = batch_locate(locator, branch->to);
	taken->cycles = branch->cycles;
	taken->flags = flags_of(branch);
	struct batch_branch empty = { .taken = *taken, .first_time = locator->time };
	u32 row = id_table_intern(&batch->branch_ids, &batch->branches, &empty,
				  offsetof(struct profile_branch, count));

	batch->branches.items[row].first_time = MIN(batch->branches.items[row].first_time, locator->time);
	branch_count_more(batch, row, 1, locator->time);
	return row;
}

u32 branch_add(struct batch *batch, struct machine *machine, const struct batch_sample *sample, size_t event,
	       struct branch branch, u64 start)
{
	struct batch_locator locator = batch_locator(batch, machine, sample);
	struct profile_branch taken = { .start = start ? batch_locate(&locator, start) + 1 : 0,
					.labels = batch_label_set(batch, machine, sample, NULL),
					.event = event };

	return count_once(&locator, &taken, &branch);
}

void branches_of_sample(struct batch *batch, struct machine *machine, const struct batch_sample *sample,
			const struct record *record, bool with_blocks)
{
	if (!branch_count(record) || record->sample.branches_are_calls)
		return;
	struct batch_locator locator = batch_locator(batch, machine, sample);
	struct profile_branch taken = { .labels = batch_label_set(batch, machine, sample, NULL),
					.event = record->event };

	for (size_t i = branch_count(record); i--;) {
		struct branch branch = branch_at(record, i);

		count_once(&locator, &taken, &branch);
		taken.start = with_blocks && record->sample.branches_are_all && branch.to ? taken.to + 1 : 0;
	}
}

#include "records/branch.h"

#include "records/batch_contents.h"

static u16 flags_of(const struct branch *branch)
{
	return (branch->mispredicted ? BRANCH_MISPREDICTED : 0) | (branch->predicted ? BRANCH_PREDICTED : 0) |
	       (branch->in_transaction ? BRANCH_IN_TRANSACTION : 0) | (branch->aborted ? BRANCH_ABORTED : 0);
}

static void count_branch(struct batch *batch, const struct profile_branch *taken, u64 first_time,
			 u64 last_time)
{
	struct batch_branch empty = { *taken, first_time, last_time };

	empty.taken.count = 0;
	u32 number = id_table_intern(&batch->branch_ids, &batch->branches, &empty,
				     offsetof(struct profile_branch, count));
	struct batch_branch *sum = &batch->branches.items[number];

	sum->taken.count += taken->count;
	sum->first_time = MIN(sum->first_time, first_time);
	sum->last_time = MAX(sum->last_time, last_time);
}

void branches_of_sample(struct batch *batch, struct machine *machine, const struct batch_sample *sample,
			const struct record *record)
{
	if (!branch_count(record) || record->sample.branches_are_calls)
		return;
	struct batch_locator locator = batch_locator(batch, machine, sample);
	struct profile_branch taken = { .labels = batch_label_set(batch, machine, sample, NULL),
					.event = record->event,
					.count = 1 };

	for (size_t i = branch_count(record); i--;) {
		struct branch branch = branch_at(record, i);

		taken.from = batch_locate(&locator, branch.from);
		taken.to = batch_locate(&locator, branch.to);
		taken.cycles = branch.cycles;
		taken.flags = flags_of(&branch);
		count_branch(batch, &taken, sample->time, sample->time);
		taken.start = record->sample.branches_are_all && branch.to ? taken.to + 1 : 0;
	}
}

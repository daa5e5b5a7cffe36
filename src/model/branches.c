#include "model/branches.h"

#include "base/map.h"
#include "model/rewrite.h"
#include "model/sort_key.h"

void branches_add(struct profile *profile, const struct profile_branch *branch)
{
	size_t known = profile->branches.count;
	u32 number = id_table_intern(&profile->branch_ids, &profile->branches, branch,
				     offsetof(struct profile_branch, count));

	if (number < known)
		profile->branches.items[number].count += branch->count;
}

void branches_keep(struct profile *profile, bool (*visit)(struct profile_branch *, void *), void *context)
{
	size_t kept = 0;

	vec_for_each(branch, &profile->branches)
		if (visit(branch, context))
			profile->branches.items[kept++] = *branch;
	profile->branches.count = kept;
	id_table_free(&profile->branch_ids);
}

/* An interrupt, or a branch that the filter left out, can come between two that were recorded. */
static bool ends_a_block(const struct profile *profile, const struct profile_branch *branch)
{
	const struct profile_frame *start = &profile->frames.items[branch->start],
				   *end = &profile->frames.items[branch->from];

	return branch->start && start->offset && start->file == end->file && start->offset <= end->offset;
}

void branches_blocks(const struct profile *profile, u32 event, branch_blocks *out)
{
	struct id_table ids = { 0 };

	vec_for_each(branch, &profile->branches) {
		if (branch->event != event || !ends_a_block(profile, branch))
			continue;
		struct branch_block empty = { .start = branch->start, .end = branch->from };
		u32 number = id_table_intern(&ids, out, &empty, offsetof(struct branch_block, runs));
		struct branch_block *block = &out->items[number];

		block->runs += branch->count;
		block->mispredicted += branch->flags & BRANCH_MISPREDICTED ? branch->count : 0;
		block->timed_runs += branch->cycles ? branch->count : 0;
		block->cycles += branch->cycles * branch->count;
	}
	id_table_free(&ids);
}

static void merge_by_function(struct profile *profile)
{
	AUTO_FREE u32 *stand_in = NEW_ARRAY(u32, profile->frames.count);
	AUTO_MAP struct map firsts = { 0 };

	for (u32 number = 0; number < profile->frames.count; number++) {
		const struct profile_frame *frame = &profile->frames.items[number];

		stand_in[number] = number;
		if (!profile->functions.items[frame->function].name || frame->line_count > 1)
			continue;
		struct map_entry *first = map_insert(&firsts, (u64)frame->file << 32 | frame->function);

		stand_in[number] = first->number = first->number ?: number;
	}
	vec_for_each(branch, &profile->branches) {
		branch->from = stand_in[branch->from];
		branch->to = stand_in[branch->to];
	}
}

void branches_to_rows(struct profile *profile, struct branch_labels wanted)
{
	u32 from = profile_string(profile, BRANCH_FROM_LABEL),
	    flags = profile_string(profile, BRANCH_FLAGS_LABEL),
	    cycles = profile_string(profile, BRANCH_CYCLES_LABEL),
	    weight = profile_string(profile, WEIGHT_LABEL);
	AUTO_VEC VEC(struct label) labels = { 0 };

	if (wanted.by_function)
		merge_by_function(profile);
	rewrite_clear_rows(profile);
	vec_for_each(branch, &profile->branches) {
		size_t count;
		const struct label *own = profile_label_set(profile, branch->labels, &count);

		labels.count = 0;
		for (size_t i = 0; i < count; i++)
			if (own[i].key != weight)
				vec_push(&labels, own[i]);
		if (wanted.weight)
			vec_push(&labels, label_number(weight, branch->cycles ?: 1));
		if (wanted.from)
			vec_push(&labels, label_number(from, branch->from));
		vec_push(&labels, label_number(flags, branch->flags));
		if (wanted.cycles)
			vec_push(&labels, label_number(cycles, branch->cycles));
		u32 stack =
			profile_stack_push(profile, profile_stack_push(profile, 0, branch->from), branch->to);

		profile_add(profile, stack, profile_labels(profile, labels.items, labels.count),
			    branch->event, branch->count, branch->count);
	}
	vec_for_each(event, &profile->events)
		event->has_stacks = false;
	vec_free(&profile->branches);
	id_table_free(&profile->branch_ids);
}

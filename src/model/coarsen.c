#include "model/coarsen.h"

static void drop_refused_stacks(struct profile *profile, const struct filter *filter)
{
	AUTO_FREE bool *taken = NEW_ARRAY(bool, profile->label_sets.keys.count);

	for (u32 set = 0; set < profile->label_sets.keys.count; set++)
		taken[set] = filter_takes_labels(filter, profile, set);
	vec_for_each(row, &profile->rows)
		row->stack = taken[row->labels] ? row->stack : 0;
}

static void drop_tasks(struct profile *profile)
{
	size_t set_count = profile->label_sets.keys.count, count;
	AUTO_FREE u32 *without = NEW_ARRAY(u32, set_count);
	AUTO_VEC VEC(struct label) kept = { 0 };

	for (u32 set = 1; set < set_count; set++) {
		const struct label *labels = profile_label_set(profile, set, &count);

		kept.count = 0;
		for (size_t i = 0; i < count; i++)
			if (labels[i].key != LABEL_PID && labels[i].key != LABEL_TID)
				vec_push(&kept, labels[i]);
		without[set] = profile_labels(profile, kept.items, kept.count);
	}
	vec_for_each(row, &profile->rows)
		row->labels = without[row->labels];
}

/* Gives each row a leaf of its own, which no other stack has as a caller. */
static void set_leaves_apart(struct profile *profile, struct coarsening how)
{
	vec_for_each(row, &profile->rows) {
		struct profile_stack leaf = profile->stacks.items[row->stack];

		if (!row->stack)
			continue;
		if (how.code == CODE_BY_LEAF_ADDRESS) {
			vec_push(&profile->frames, profile->frames.items[leaf.frame]);
			leaf.frame = profile->frames.count - 1;
		}
		leaf.callers = how.no_callers ? 0 : leaf.callers;
		row->stack = profile->stacks.count;
		vec_push(&profile->stacks, leaf);
	}
}

static void move_to_function(struct profile *profile, struct profile_frame *frame)
{
	const struct profile_function *function = &profile->functions.items[frame->function];

	if (!frame->line_count && (function->name || function->start))
		frame->offset = function->start;
}

void coarsen(struct profile *profile, struct coarsening how)
{
	size_t frame_count = profile->frames.count;

	drop_refused_stacks(profile, how.filter);
	if (how.no_tasks && !how.filter->pids.count && !how.filter->tids.count)
		drop_tasks(profile);
	if (how.no_callers || how.code == CODE_BY_LEAF_ADDRESS)
		set_leaves_apart(profile, how);
	vec_for_each(function, &profile->functions)
		if (how.code == CODE_BY_FUNCTION && function->name)
			function->start = 0;
	for (size_t i = 0; how.code != CODE_BY_ADDRESS && i < frame_count; i++)
		move_to_function(profile, &profile->frames.items[i]);
}

#include "store/pprof_order.h"

/* For each stack, the rows that have it or a longer one. */
static u32 *count_rows_under(const struct profile *profile)
{
	u32 *under = NEW_ARRAY(u32, profile->stacks.count);

	vec_for_each(row, &profile->rows)
		under[row->stack]++;
	for (size_t stack = profile->stacks.count - 1; stack > 0; stack--)
		under[profile->stacks.items[stack].callers] += under[stack];
	return under;
}

static int compare_frames(const void *a, const void *b, void *context)
{
	const struct profile *profile = context;
	const struct profile_frame *left = &profile->frames.items[*(const u32 *)a];
	const struct profile_frame *right = &profile->frames.items[*(const u32 *)b];

	return COMPARE(left->file != profile->main_file, right->file != profile->main_file) ?:
	       COMPARE(left->file, right->file) ?: COMPARE(left->offset, right->offset) ?: COMPARE(left, right);
}

/* Lists the frames that branches use and no stack does. */
static void add_ends_of_branches(const struct profile *profile, const u32 *uses, struct pprof_order *order)
{
	vec_for_each(branch, &profile->branches) {
		const u32 ends[] = { branch->to, branch->from, branch->start ?: branch->from };

		for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
			if (!uses[ends[i]] && !MOVE_LEAVING(order->location_ids[ends[i]], 1))
				vec_push(&order->frames, ends[i]);
	}
}

/* Fills in the order of frames, and gives the stacks in use in order of their leaves, ending with 0. */
static u32 *order_by_leaf(const struct profile *profile, const u32 *under, struct pprof_order *order)
{
	AUTO_FREE u32 *next = NEW_ARRAY(u32, profile->frames.count);
	u32 *stacks = NEW_ARRAY(u32, profile->stacks.count), placed = 0;

	for (size_t stack = 1; stack < profile->stacks.count; stack++)
		if (under[stack] && !next[profile->stacks.items[stack].frame]++)
			vec_push(&order->frames, profile->stacks.items[stack].frame);
	add_ends_of_branches(profile, next, order);
	if (order->frames.count)
		qsort_r(order->frames.items, order->frames.count, sizeof(u32), compare_frames,
			(void *)profile);
	vec_for_each(frame, &order->frames) {
		u32 uses = next[*frame];

		order->location_ids[*frame] = frame - order->frames.items + 1;
		next[*frame] = placed;
		placed += uses;
	}
	for (size_t stack = 1; stack < profile->stacks.count; stack++)
		if (under[stack])
			stacks[next[profile->stacks.items[stack].frame]++] = stack;
	return stacks;
}

/* For each stack, the place of its first row: after its callers' own rows and its earlier siblings'. */
static u32 *place_stacks(const struct profile *profile, struct pprof_order *order)
{
	u32 *place = count_rows_under(profile);
	AUTO_FREE u32 *by_leaf = order_by_leaf(profile, place, order);
	AUTO_FREE u32 *taken = NEW_ARRAY(u32, profile->stacks.count);

	vec_for_each(row, &profile->rows)
		taken[row->stack]++;
	for (const u32 *stack = by_leaf; *stack; stack++) {
		u32 callers = profile->stacks.items[*stack].callers, rows = place[*stack];

		place[*stack] = taken[callers];
		taken[callers] += rows;
	}
	place[0] = 0;
	for (size_t stack = 1; stack < profile->stacks.count; stack++)
		place[stack] += place[profile->stacks.items[stack].callers];
	return place;
}

static int compare_labels(const void *a, const void *b, void *rows)
{
	const struct profile_row *all = rows;

	return COMPARE(all[*(const u32 *)a].labels, all[*(const u32 *)b].labels);
}

struct pprof_order pprof_order_of(const struct profile *profile)
{
	struct pprof_order order = { .location_ids = NEW_ARRAY(u32, profile->frames.count) };
	AUTO_FREE u32 *place = place_stacks(profile, &order);
	struct profile_row *rows = profile->rows.items;

	order.rows = NEW_ARRAY(u32, profile->rows.count + 1);
	for (size_t row = 0; row < profile->rows.count; row++)
		order.rows[place[rows[row].stack]++] = row;
	for (size_t first = 0, end; first < profile->rows.count; first = end) {
		end = place[rows[order.rows[first]].stack];
		if (end - first > 1)
			qsort_r(order.rows + first, end - first, sizeof(u32), compare_labels, rows);
	}
	return order;
}

void pprof_order_free(struct pprof_order *order)
{
	vec_free(&order->frames);
	free(order->location_ids);
	free(order->rows);
}

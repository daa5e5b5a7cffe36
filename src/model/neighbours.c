#include "model/neighbours.h"

/* One of the two lists, while it is filled. */
struct side {
	neighbour_list *list;
	struct map by_function;			   /* an index plus 1 */
	VEC(const struct profile_row *) last_rows; /* by index: the one that was counted last */
};

struct search {
	const struct profile *profile;
	u64 function;
	u64 *ids;     /* by frame */
	u32 *nearest; /* by stack: the longest within it whose leaf is the function, or 0 */
	u32 *callee;  /* by stack: the frame that `nearest` calls, unless that is the leaf */
	struct side callers, callees;
};

u64 function_lasting_id(const struct profile *profile, u32 frame)
{
	const struct profile_frame *place = &profile->frames.items[frame];
	const char *file = profile_file_name(profile, place->file);
	AUTO_STRBUF struct strbuf name = { 0 };

	profile_frame_name(profile, frame, &name);
	return hash_bytes(strbuf_text(&name), name.length) + 3 * hash_bytes(file, strlen(file)) +
	       (profile_file_is_jit(profile, place->file) ? 0
							  : profile->functions.items[place->function].start);
}

static void index_stacks(struct search *search)
{
	const struct profile *profile = search->profile;

	for (u32 frame = 0; frame < profile->frames.count; frame++)
		search->ids[frame] = function_lasting_id(profile, frame);
	for (u32 at = 1; at < profile->stacks.count; at++) {
		const struct profile_stack *stack = &profile->stacks.items[at];
		u32 above = search->nearest[stack->callers];

		search->nearest[at] = search->ids[stack->frame] == search->function ? at : above;
		search->callee[at] = above == stack->callers ? stack->frame : search->callee[stack->callers];
	}
}

static void add_to(struct amount *sum, const struct profile_row *row)
{
	*sum = amount_plus(*sum, (struct amount){ row->samples, row->period });
}

static void count(const struct search *search, struct side *side, u32 frame, const struct profile_row *row)
{
	struct map_entry *entry =
		map_insert(&side->by_function, frame >= FOREST_UNFINISHED ? frame : search->ids[frame]);

	if (!entry->number) {
		vec_push(side->list, (struct neighbour){ .frame = frame });
		vec_push(&side->last_rows, NULL);
		entry->number = side->list->count;
	}
	if (MOVE_LEAVING(side->last_rows.items[entry->number - 1], row) != row)
		add_to(&side->list->items[entry->number - 1].amount, row);
}

static void count_row(struct search *search, const struct profile_row *row, struct neighbours *out)
{
	const struct profile_stack *stacks = search->profile->stacks.items;
	u32 end = profile_label(search->profile, row->labels, LABEL_UNFINISHED) ? FOREST_UNFINISHED
										: FOREST_ROOT;
	u32 at = search->nearest[row->stack];

	out->frame = stacks[at].frame;
	add_to(&out->total, row);
	if (at == row->stack)
		add_to(&out->self, row);
	else
		count(search, &search->callees, search->callee[row->stack], row);
	for (; at; at = search->nearest[stacks[at].callers]) {
		u32 callers = stacks[at].callers;

		count(search, &search->callers, callers ? stacks[callers].frame : end, row);
		if (search->nearest[callers])
			count(search, &search->callees, search->callee[at], row);
	}
}

static int heaviest_first(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;

	return COMPARE(b->amount.period, a->amount.period) ?: COMPARE(a->frame, b->frame);
}

static void finish(struct side *side)
{
	vec_sort(side->list, heaviest_first);
	map_free(&side->by_function);
	vec_free(&side->last_rows);
}

void neighbours_find(struct neighbours *out, const struct profile *profile, u32 event, u64 function)
{
	AUTO_FREE u64 *ids = NEW_ARRAY(u64, profile->frames.count);
	AUTO_FREE u32 *nearest = NEW_ARRAY(u32, profile->stacks.count);
	AUTO_FREE u32 *callee = NEW_ARRAY(u32, profile->stacks.count);
	struct search search = {
		profile, function, ids, nearest, callee, { .list = &out->callers }, { .list = &out->callees }
	};

	index_stacks(&search);
	vec_for_each(row, &profile->rows)
		if (row->event == event && nearest[row->stack])
			count_row(&search, row, out);
	finish(&search.callers);
	finish(&search.callees);
}

void neighbours_free(struct neighbours *neighbours)
{
	vec_free(&neighbours->callers);
	vec_free(&neighbours->callees);
	*neighbours = (struct neighbours){ 0 };
}

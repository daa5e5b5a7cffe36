/*
 * Rows laid out as call trees, depth first, so that what lies under a frame is a range of nodes and a range
 * of rows, and its sum is one subtraction. Tables and call graphs are made from it.
 */
#pragma once

#include "model/stack_path.h"

struct amount {
	u64 samples;
	u64 period;
};

static inline struct amount amount_plus(struct amount a, struct amount b)
{
	return (struct amount){ a.samples + b.samples, a.period + b.period };
}

static inline struct amount amount_minus(struct amount a, struct amount b)
{
	return (struct amount){ a.samples - b.samples, a.period - b.period };
}

/* In place of a frame: the root of a tree, and what stands for the missing callers of unfinished stacks. */
#define FOREST_ROOT UINT32_MAX
#define FOREST_UNFINISHED (UINT32_MAX - 1)

/* Its children follow it: the first is the next node, and each one's `end` is the one after. */
struct forest_node {
	u32 frame;
	u32 parent;
	u32 end;
	u32 first_row;
	u32 next_alike; /* the table's: the entry's next node, or 0 */
};

/* All zero is an empty one. A stack may have several nodes. */
struct forest {
	VEC(struct forest_node) nodes;
	VEC(struct amount) sums; /* of the rows up to and including each */
	struct stack_path path;	 /* of the last row; each step notes its node */
	u32 root, base;		 /* the open tree's; `base` is the node that stacks start under */
};

/* Gives the new tree's root. */
u32 forest_open_tree(struct forest *forest);
/* Within a tree, whole stacks come before unfinished ones, and each kind in order of number. */
void forest_add(struct forest *forest, const struct profile *profile, const struct profile_row *row,
		bool unfinished);
/* Instead of forest_add(), where callers do not matter. */
void forest_add_leaf(struct forest *forest, const struct profile *profile, const struct profile_row *row);
void forest_close_tree(struct forest *forest);
void forest_free(struct forest *forest);

/* The sum of the rows of all nodes before this one. */
static inline struct amount forest_before(const struct forest *forest, u32 node)
{
	size_t row = node < forest->nodes.count ? forest->nodes.items[node].first_row : forest->sums.count;

	return row ? forest->sums.items[row - 1] : (struct amount){ 0 };
}

/* Of the stacks that end at the node. */
static inline struct amount forest_self(const struct forest *forest, u32 node)
{
	return amount_minus(forest_before(forest, node + 1), forest_before(forest, node));
}

/* Of those that pass through it too. */
static inline struct amount forest_total(const struct forest *forest, u32 node)
{
	return amount_minus(forest_before(forest, forest->nodes.items[node].end),
			    forest_before(forest, node));
}

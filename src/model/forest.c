#include "model/forest.h"

static u32 add_node(struct forest *forest, u32 frame, u32 parent)
{
	u32 node = forest->nodes.count;

	vec_push(&forest->nodes, (struct forest_node){ .frame = frame,
						       .parent = parent,
						       .end = node + 1,
						       .first_row = forest->sums.count });
	return node;
}

static void close_steps(struct forest *forest, size_t kept)
{
	while (forest->path.steps.count > kept)
		forest->nodes.items[forest->path.steps.items[--forest->path.steps.count].note].end =
			forest->nodes.count;
}

static void add_amount(struct forest *forest, const struct profile_row *row)
{
	vec_push(&forest->sums, amount_plus(forest_before(forest, forest->nodes.count),
					    (struct amount){ row->samples, row->period }));
}

u32 forest_open_tree(struct forest *forest)
{
	return forest->base = forest->root = add_node(forest, FOREST_ROOT, 0);
}

void forest_add(struct forest *forest, const struct profile *profile, const struct profile_row *row,
		bool unfinished)
{
	struct stack_path *path = &forest->path;

	if (unfinished && forest->base == forest->root) {
		close_steps(forest, 0);
		forest->base = add_node(forest, FOREST_UNFINISHED, forest->root);
	}
	close_steps(forest, stack_path_compare(path, profile, row->stack));
	if (!row->stack)
		add_node(forest, 0, forest->base);
	while (path->missing.count) {
		u32 stack = path->missing.items[--path->missing.count];
		u32 parent = path->steps.count ? vec_last(&path->steps).note : forest->base;

		vec_push(&path->steps,
			 (struct path_step){ stack,
					     add_node(forest, profile->stacks.items[stack].frame, parent) });
	}
	add_amount(forest, row);
}

void forest_add_leaf(struct forest *forest, const struct profile *profile, const struct profile_row *row)
{
	add_node(forest, profile->stacks.items[row->stack].frame, forest->root);
	add_amount(forest, row);
}

void forest_close_tree(struct forest *forest)
{
	close_steps(forest, 0);
	forest->nodes.items[forest->base].end = forest->nodes.items[forest->root].end = forest->nodes.count;
}

void forest_free(struct forest *forest)
{
	vec_free(&forest->nodes);
	vec_free(&forest->sums);
	stack_path_free(&forest->path);
}

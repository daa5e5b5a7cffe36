/*
 * A node of the graph stands for a set of nodes of the forest. Stepping from each of those, and grouping
 * where that leads by name, gives its children. So a branch below the threshold is never entered.
 *
 * As in perf, with callers first, a sample whose leaf is the entry brings its whole stack, and any other
 * brings its stack from the entry's outermost frame on. With callees first, each brings its stack from the
 * entry's innermost frame outwards.
 */
#include "model/call_graph.h"

/* A forest's node, and the part of its samples that a chain carries. */
struct chain_item {
	u32 node;
	bool own; /* from the callers' side: only samples whose leaf is the entry's, or else only the others
		   */
	struct amount amount;
};

typedef VEC(struct chain_item) chain_items;

/* A node of the forest where stacks end in the entry. */
struct own_leaf {
	u32 node;
	struct amount before; /* the sum of the earlier ones */
};

/* A node of the graph that is yet to get its children. Its items run to the next one's, or to the end. */
struct open_node {
	u32 node;
	size_t first_item;
};

struct child {
	u32 name;
	struct amount total;
	size_t item_count;
	size_t next_item; /* where its next item goes; SIZE_MAX if it is left out */
};

struct builder {
	struct call_graph *graph;
	const struct forest *forest;
	u64 least;
	double least_part;
	VEC(struct own_leaf) leaves; /* the last is past every node */
	VEC(struct open_node) open;
	chain_items items, stepped;
	VEC(struct child) children;
};

static u32 add_name(struct call_graph *graph, u32 frame)
{
	const struct profile *profile = graph->table->spec.profile;
	AUTO_STRBUF struct strbuf name = { 0 };

	if (frame == FOREST_UNFINISHED)
		return intern_string(&graph->names, "[unfinished]");
	const struct profile_frame *place = &profile->frames.items[frame];
	u64 identity[] = { frame_function_identity(profile, frame),
			   graph->key == CHAIN_BY_ADDRESS ? place->offset : 0 };

	profile_frame_name(profile, frame, &name);
	if (graph->key != CHAIN_BY_FUNCTION) {
		strbuf_add_char(&name, ' ');
		u64 start = profile->functions.items[place->function].start;

		if (!frame_add_source_line(profile, frame, &name))
			strbuf_format(&name, start ? "+%llu" : "0x%llx", place->offset - start);
	}
	strbuf_add_char(&name, '\0');
	strbuf_add_bytes(&name, identity, sizeof(identity));
	return intern_bytes(&graph->names, name.text, name.length);
}

static u32 name_of(const struct builder *builder, u32 node)
{
	struct call_graph *graph = builder->graph;
	u32 frame = builder->forest->nodes.items[node].frame;
	u32 *known = &graph->frame_names[frame == FOREST_UNFINISHED ? graph->table->spec.profile->frames.count
								    : frame];

	if (!*known) {
		*known = add_name(graph, frame) + 1;
		if (*known > graph->child_of_name.count)
			vec_push(&graph->child_of_name, 0);
	}
	return *known - 1;
}

/* The first of the entry's own leaves from `node` on. */
static const struct own_leaf *leaf_from(const struct own_leaf *low, const struct own_leaf *high, u32 node)
{
	while (low < high) {
		const struct own_leaf *middle = low + (high - low) / 2;

		if (middle->node < node)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_step(struct builder *builder, u32 node, bool own, struct amount amount)
{
	struct chain_item *last = builder->stepped.count ? &vec_last(&builder->stepped) : NULL;

	if (last && last->node == node && last->own == own)
		last->amount = amount_plus(last->amount, amount);
	else if (amount.period || amount.samples)
		vec_push(&builder->stepped, (struct chain_item){ node, own, amount });
}

/* Steps to the siblings from `first` up to `end`. */
static void step_inwards(struct builder *builder, u32 first, u32 end, bool own)
{
	const struct own_leaf *high = &vec_last(&builder->leaves);
	const struct own_leaf *low = first < end ? leaf_from(builder->leaves.items, high, first) : high;

	for (u32 node = first; node < end && (!own || low->node < end);
	     node = builder->forest->nodes.items[node].end) {
		u32 after = builder->forest->nodes.items[node].end;
		const struct own_leaf *next = low->node < after ? leaf_from(low, high, after) : low;
		struct amount leaves = amount_minus(next->before, low->before);

		add_step(builder, node, own,
			 own ? leaves : amount_minus(forest_total(builder->forest, node), leaves));
		low = next;
	}
}

static void step(struct builder *builder, const struct chain_item *item)
{
	const struct forest_node *node = &builder->forest->nodes.items[item->node];

	if (builder->graph->callers_first)
		step_inwards(builder, item->node + 1, node->end, item->own);
	else if (builder->forest->nodes.items[node->parent].frame != FOREST_ROOT)
		add_step(builder, node->parent, false, item->amount);
}

static void start_from_callers(struct builder *builder, const struct table_entry *entry)
{
	const struct forest_node *nodes = builder->forest->nodes.items;
	struct amount sum = { 0 };
	u32 covered = 0;

	for (u32 node = entry->first_node; node; node = nodes[node].next_alike) {
		struct amount self = forest_self(builder->forest, node);

		if (self.period || self.samples)
			vec_push(&builder->leaves, (struct own_leaf){ node, sum });
		sum = amount_plus(sum, self);
	}
	vec_push(&builder->leaves, (struct own_leaf){ UINT32_MAX, sum });
	step_inwards(builder, entry->root + 1, nodes[entry->root].end, true);
	for (u32 node = entry->first_node; node && builder->graph->table->spec.children;
	     node = nodes[node].next_alike) {
		if (node >= covered) {
			covered = nodes[node].end;
			step_inwards(builder, node, covered, false);
		}
	}
}

static void start_from_callees(struct builder *builder, const struct table_entry *entry)
{
	const struct forest_node *nodes = builder->forest->nodes.items;
	bool children = builder->graph->table->spec.children;
	AUTO_VEC VEC(size_t) above = { 0 }; /* the items that are callers of the node in hand */

	for (u32 node = entry->first_node; node; node = nodes[node].next_alike) {
		struct amount amount = (children ? forest_total : forest_self)(builder->forest, node);
		struct chain_item *items = builder->stepped.items;

		while (above.count && nodes[items[vec_last(&above)].node].end <= node)
			above.count--;
		if (above.count)
			items[vec_last(&above)].amount = amount_minus(items[vec_last(&above)].amount, amount);
		if (children)
			vec_push(&above, builder->stepped.count);
		vec_push(&builder->stepped, (struct chain_item){ .node = node, .amount = amount });
	}
}

static struct child *child_for(struct builder *builder, const struct chain_item *item)
{
	u32 name = name_of(builder, item->node);
	u32 *index = &builder->graph->child_of_name.items[name];

	if (*index >= builder->children.count || builder->children.items[*index].name != name) {
		*index = builder->children.count;
		vec_push(&builder->children, (struct child){ .name = name, .next_item = SIZE_MAX });
	}
	return &builder->children.items[*index];
}

static int compare_children(const void *a, const void *b, void *names)
{
	const struct child *left = a, *right = b;

	return COMPARE(right->total.period, left->total.period)
		       ?: strcmp(intern_text(names, left->name), intern_text(names, right->name));
}

/* Groups `stepped` into `children`, and gives their sum. */
static struct amount group_steps(struct builder *builder)
{
	struct amount sum = { 0 };

	builder->children.count = 0;
	vec_for_each(item, &builder->stepped) {
		struct child *child = child_for(builder, item);

		child->total = amount_plus(child->total, item->amount);
		child->item_count++;
		sum = amount_plus(sum, item->amount);
	}
	if (builder->children.count > 1)
		qsort_r(builder->children.items, builder->children.count, sizeof(struct child),
			compare_children, &builder->graph->names);
	return sum;
}

/* Turns `stepped` into the children of `parent`, each with its items. */
static void add_children(struct builder *builder, u32 parent)
{
	struct call_graph *graph = builder->graph;
	struct amount sum = group_steps(builder);
	double least = MAX(1, MAX((double)builder->least, builder->least_part * (double)sum.period));

	graph->nodes.items[parent].self = amount_minus(graph->nodes.items[parent].total, sum);
	graph->nodes.items[parent].first_child = graph->nodes.count;
	vec_for_each(child, &builder->children) {
		graph->child_of_name.items[child->name] = child - builder->children.items;
		if ((double)child->total.period < least)
			continue;
		child->next_item = builder->items.count;
		builder->items.count += child->item_count;
		vec_push(&builder->open, (struct open_node){ graph->nodes.count, child->next_item });
		vec_push(&graph->nodes,
			 (struct call_node){ .name = child->name, .parent = parent, .total = child->total });
		graph->nodes.items[parent].child_count++;
	}
	vec_reserve(&builder->items, builder->items.count);
	vec_for_each(item, &builder->stepped) {
		struct child *child = child_for(builder, item);

		if (child->next_item != SIZE_MAX)
			builder->items.items[child->next_item++] = *item;
	}
	builder->stepped.count = 0;
}

void call_graph_build(struct call_graph *graph, const struct table_entry *entry, u64 least, double least_part)
{
	struct builder builder = {
		.graph = graph, .forest = &graph->table->forest, .least = least, .least_part = least_part
	};
	struct amount total = table_sums(graph->table, entry, 0)->total;

	graph->nodes.count = 0;
	vec_push(&graph->nodes, (struct call_node){ .total = total });
	if (!entry->first_node || total.period < least)
		return;
	if (!graph->frame_names)
		graph->frame_names = NEW_ARRAY(u32, graph->table->spec.profile->frames.count + 1);
	(graph->callers_first ? start_from_callers : start_from_callees)(&builder, entry);
	add_children(&builder, 0);
	while (builder.open.count) {
		struct open_node open = builder.open.items[--builder.open.count];

		for (size_t i = open.first_item; i < builder.items.count; i++)
			step(&builder, &builder.items.items[i]);
		builder.items.count = open.first_item;
		add_children(&builder, open.node);
	}
	vec_free(&builder.leaves);
	vec_free(&builder.open);
	vec_free(&builder.items);
	vec_free(&builder.stepped);
	vec_free(&builder.children);
}

const char *call_graph_name(const struct call_graph *graph, const struct call_node *node)
{
	return intern_text(&graph->names, node->name);
}

void call_graph_free(struct call_graph *graph)
{
	vec_free(&graph->nodes);
	intern_free(&graph->names);
	free(graph->frame_names);
	vec_free(&graph->child_of_name);
}

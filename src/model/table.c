/*
 * Each key is a function of a frame or of a label set, so cells are formatted once for each of those, and
 * never for a row. An entry is then a pair of numbers.
 */
#include "model/table.h"

#include "base/text.h"

#define UNKNOWN 0
#define FILTERED_OUT UINT32_MAX

/* Rows are taken in this order. Those with one `tree` have the same label cells and the same event. */
struct queued_row {
	u64 tree;
	u32 unfinished;
	u32 stack;
	u32 row;
};

/* What is known of the frames with one run of cells, under the label cells in hand. */
struct frame_class {
	u32 label_cells;
	u32 entry;
	u32 last_node;
	u32 counted_until; /* nodes before this are under one that has been counted */
	u32 latest_leaf;   /* as in `leaf_numbers` */
};

/* The run of cells that a function's frames have in one file, which is nearly always its only one. */
struct function_cells {
	u32 file, cells;
};

struct builder {
	struct table *table;
	const struct profile *profile;
	struct key_context context;
	struct strbuf cell;
	u32 *run;
	u32 *frame_cells; /* by frame: a run, UNKNOWN or FILTERED_OUT */
	bool by_function; /* no key tells the frames of a function apart */
	struct function_cells *function_cells;
	VEC(struct frame_class) classes; /* by run */
	VEC(struct queued_row) queue;
	/* Where callers do not matter, the rows of one entry are added up before they are queued. */
	VEC(struct profile_row) leaves;
	struct map leaf_numbers; /* by label cells and frame cells: an index plus 1 */
};

static u32 format_cells(struct builder *builder, enum key_kind kind, u32 subject)
{
	const sort_keys *keys = builder->table->spec.keys;
	struct strbuf *cell = &builder->cell;

	for (size_t i = 0; i < keys->count; i++) {
		builder->run[i] = 0;
		if (keys->items[i].kind != kind)
			continue;
		strbuf_truncate(cell, 0);
		strbuf_extend(cell, sizeof(struct table_cell));
		u64 number = keys->items[i].format(&keys->items[i], &builder->context, subject, cell);

		memcpy(cell->text, &number, sizeof(number));
		builder->run[i] = intern_bytes(&builder->table->cells, cell->text, cell->length);
	}
	u32 run = intern_bytes(&builder->table->cell_runs, builder->run, (keys->count + 1) * sizeof(u32));

	if (run >= builder->classes.count)
		(void)vec_extend(&builder->classes, run + 1 - builder->classes.count);
	return run;
}

/* Else it goes by its own address. */
static bool goes_by_function(const struct profile *profile, const struct profile_frame *frame)
{
	const struct profile_function *function = &profile->functions.items[frame->function];

	return function->name || (function->start && profile->files.items[frame->file].path) ||
	       profile_file_is_jit(profile, frame->file);
}

static u32 cells_of_frame(struct builder *builder, u32 frame)
{
	const struct filter *filter = builder->table->spec.filter;

	if (frame >= FOREST_UNFINISHED)
		return FILTERED_OUT;
	if (builder->frame_cells[frame] != UNKNOWN)
		return builder->frame_cells[frame];
	const struct profile_frame *place = &builder->profile->frames.items[frame];
	struct function_cells *alike = &builder->function_cells[place->function];

	if (alike->cells != UNKNOWN && alike->file == place->file)
		return builder->frame_cells[frame] = alike->cells;
	u32 cells = !filter || filter_takes_frame(filter, builder->profile, frame)
			    ? format_cells(builder, KEY_OF_FRAME, frame)
			    : FILTERED_OUT;

	if (builder->by_function && goes_by_function(builder->profile, place))
		*alike = (struct function_cells){ place->file, cells };
	return builder->frame_cells[frame] = cells;
}

static int compare_queued(const void *a, const void *b)
{
	const struct queued_row *left = a, *right = b;

	return COMPARE(left->tree, right->tree) ?: COMPARE(left->unfinished, right->unfinished) ?: COMPARE(left->stack, right->stack);
}

static bool needs_callers(const struct table_spec *spec)
{
	return spec->children || spec->chains;
}

/* Gives its index plus 1. */
static u32 find_leaf(struct builder *builder, u64 tree, u32 cells, const struct profile_row *row)
{
	struct map_entry *known = map_insert(&builder->leaf_numbers, tree >> 32 << 32 | cells);

	if (!known->number) {
		vec_push(&builder->queue, (struct queued_row){ .tree = tree,
							       .stack = row->stack,
							       .row = builder->leaves.count });
		vec_push(&builder->leaves,
			 (struct profile_row){ .stack = row->stack, .labels = row->labels });
		known->number = builder->leaves.count;
	}
	return known->number;
}

static void queue_leaf(struct builder *builder, u64 tree, const struct profile_row *row)
{
	u32 cells = cells_of_frame(builder, builder->profile->stacks.items[row->stack].frame);
	u32 none = 0, *leaf = cells == FILTERED_OUT ? &none : &builder->classes.items[cells].latest_leaf;

	if (!*leaf || builder->queue.items[*leaf - 1].tree != tree)
		*leaf = find_leaf(builder, tree, cells, row);
	builder->leaves.items[*leaf - 1].samples += row->samples;
	builder->leaves.items[*leaf - 1].period += row->period;
}

/*
 * No entry has more than all the rows with its label cells. Leaving out those that cannot reach the limit
 * spares a tree for each of a long window's many short tasks.
 */
static void leave_out_small(struct builder *builder, u32 *label_cells)
{
	const struct profile *profile = builder->profile;
	const struct table_spec *spec = &builder->table->spec;
	AUTO_FREE u64 *periods = NEW_ARRAY(u64, builder->classes.count);
	double whole = (double)profile->events.items[spec->events[0]].period;

	vec_for_each(row, &profile->rows)
		if (row->event == spec->events[0])
			periods[label_cells[row->labels]] += row->period;
	for (size_t set = 0; set < profile->label_sets.keys.count; set++)
		if (100.0 * (double)periods[label_cells[set]] < spec->least_share * whole)
			label_cells[set] = FILTERED_OUT;
}

/* By label set: a run, or FILTERED_OUT. The caller frees it. */
static u32 *cells_of_labels(struct builder *builder)
{
	const struct profile *profile = builder->profile;
	const struct table_spec *spec = &builder->table->spec;
	u32 *label_cells = NEW_ARRAY(u32, profile->label_sets.keys.count);

	for (u32 member = 0; member < spec->event_count; member++)
		vec_for_each(row, &profile->rows)
			if (row->event == spec->events[member] && label_cells[row->labels] == UNKNOWN)
				label_cells[row->labels] = format_cells(builder, KEY_OF_LABELS, row->labels);
	if (spec->least_share > 0 && builder->classes.count)
		leave_out_small(builder, label_cells);
	return label_cells;
}

static void queue_rows(struct builder *builder)
{
	const struct profile *profile = builder->profile;
	const struct table_spec *spec = &builder->table->spec;
	AUTO_FREE u32 *label_cells = cells_of_labels(builder);

	for (u32 member = 0; member < spec->event_count; member++) {
		vec_for_each(row, &profile->rows) {
			if (row->event != spec->events[member] || label_cells[row->labels] == FILTERED_OUT)
				continue;
			u64 tree = (u64)label_cells[row->labels] << 32 | member;

			if (!needs_callers(spec)) {
				queue_leaf(builder, tree, row);
				continue;
			}
			vec_push(&builder->queue,
				 (struct queued_row){ .tree = tree,
						      .unfinished = profile_label(profile, row->labels,
										  LABEL_UNFINISHED) != NULL,
						      .stack = row->stack,
						      .row = row - profile->rows.items });
		}
		map_free(&builder->leaf_numbers);
	}
	vec_sort(&builder->queue, compare_queued);
}

/* `model` is the entry to add if the node's is new. */
static void count_node(struct builder *builder, struct table_entry model, u32 member, u32 node)
{
	struct table *table = builder->table;
	struct forest *forest = &table->forest;
	struct frame_class *class = &builder->classes.items[model.frame_cells];

	if (class->label_cells != model.label_cells) {
		*class = (struct frame_class){ .label_cells = model.label_cells,
					       .entry = table->entries.count };
		model.sums = table->sums.count;
		model.frame = forest->nodes.items[node].frame;
		model.first_node = member ? 0 : node;
		vec_push(&table->entries, model);
		(void)vec_extend(&table->sums, table->spec.event_count);
	} else if (!member) {
		forest->nodes.items[class->last_node].next_alike = node;
	}
	class->last_node = node;

	struct table_sums *sums = &table->sums.items[class->entry * table->spec.event_count + member];

	sums->self = amount_plus(sums->self, forest_self(forest, node));
	if (!table->spec.children) {
		sums->total = sums->self;
	} else if (node >= class->counted_until) {
		sums->total = amount_plus(sums->total, forest_total(forest, node));
		class->counted_until = forest->nodes.items[node].end;
	}
}

/* Gives the first row of the next tree. */
static const struct queued_row *add_tree(struct builder *builder, const struct queued_row *first)
{
	const struct queued_row *next = first, *end = builder->queue.items + builder->queue.count;
	bool with_callers = needs_callers(&builder->table->spec);
	const struct profile_row *rows = with_callers ? builder->profile->rows.items : builder->leaves.items;
	struct forest *forest = &builder->table->forest;
	struct table_entry model = { .label_cells = first->tree >> 32,
				     .labels = rows[first->row].labels,
				     .root = forest_open_tree(forest) };

	for (; next < end && next->tree == first->tree; next++) {
		if (with_callers)
			forest_add(forest, builder->profile, &rows[next->row], next->unfinished);
		else
			forest_add_leaf(forest, builder->profile, &rows[next->row]);
	}
	forest_close_tree(forest);
	for (u32 node = model.root; node < forest->nodes.count; node++) {
		bool is_leaf = node + 1 == forest->nodes.count ||
			       forest->nodes.items[node + 1].first_row != forest->nodes.items[node].first_row;

		if (!is_leaf && !builder->table->spec.children)
			continue;
		model.frame_cells = cells_of_frame(builder, forest->nodes.items[node].frame);
		if (model.frame_cells != FILTERED_OUT)
			count_node(builder, model, (u32)first->tree, node);
	}
	return next;
}

const struct table_cell *table_cell(const struct table *table, const struct table_entry *entry, size_t key)
{
	u32 run = table->spec.keys->items[key].kind == KEY_OF_FRAME ? entry->frame_cells : entry->label_cells;

	return table->cells.keys.items[((const u32 *)table->cell_runs.keys.items[run].bytes)[key]].bytes;
}

static int compare_by_key(const struct table *table, const struct table_entry *a, const struct table_entry *b,
			  size_t index)
{
	const struct sort_key *key = &table->spec.keys->items[index];
	int order = 0;

	if (!sort_key_is_sum(key)) {
		const struct table_cell *left = table_cell(table, a, index),
					*right = table_cell(table, b, index);

		if (left == right)
			return 0;
		return (key->by_number ? COMPARE(left->number, right->number) : 0)
			       ?: strcmp(left->text, right->text);
	}
	for (size_t member = 0; !order && member < table->spec.event_count; member++)
		order = COMPARE(table_value(table_sums(table, b, member), key->kind),
				table_value(table_sums(table, a, member), key->kind));
	/* With equal shares, a caller comes before its callee. */
	return order ?: key->kind == KEY_CHILDREN_SHARE ? COMPARE(a->first_node, b->first_node) : 0;
}

static int compare_entries(const void *a, const void *b, void *context)
{
	const struct table *table = context;
	int order = 0;

	for (size_t key = 0; !order && key < table->spec.keys->count; key++)
		order = compare_by_key(table, a, b, key);
	return order ?: COMPARE(((const struct table_entry *)a)->sums, ((const struct table_entry *)b)->sums);
}

static bool are_by_function(const sort_keys *keys)
{
	vec_for_each(key, keys)
		if (key->kind == KEY_OF_FRAME && !text_equal(key->name, "dso") &&
		    !text_equal(key->name, "symbol"))
			return false;
	return true;
}

void table_build(struct table *table, const struct table_spec *spec)
{
	struct builder builder = {
		.table = table,
		.profile = spec->profile,
		.context.profile = spec->profile,
		.by_function = are_by_function(spec->keys),
		.run = NEW_ARRAY(u32, spec->keys->count + 1),
		.frame_cells = NEW_ARRAY(u32, spec->profile->frames.count),
		.function_cells = NEW_ARRAY(struct function_cells, spec->profile->functions.count),
	};

	*table = (struct table){ .spec = *spec };
	/* Takes the number UNKNOWN. Real runs have a spare cell, so that none is empty. */
	intern_bytes(&table->cell_runs, NULL, 0);
	queue_rows(&builder);
	for (const struct queued_row *next = builder.queue.items;
	     next && next < builder.queue.items + builder.queue.count;)
		next = add_tree(&builder, next);
	if (table->entries.count)
		qsort_r(table->entries.items, table->entries.count, sizeof(struct table_entry),
			compare_entries, table);
	key_context_free(&builder.context);
	strbuf_free(&builder.cell);
	free(builder.run);
	free(builder.frame_cells);
	free(builder.function_cells);
	vec_free(&builder.classes);
	vec_free(&builder.queue);
	vec_free(&builder.leaves);
}

void table_free(struct table *table)
{
	vec_free(&table->entries);
	vec_free(&table->sums);
	forest_free(&table->forest);
	intern_free(&table->cells);
	intern_free(&table->cell_runs);
}

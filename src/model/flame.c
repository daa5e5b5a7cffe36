#include "model/flame.h"

#include "model/lasting_name.h"

/* Where a stack last ended, and under which heading: most stacks only ever appear under one. */
struct placed_stack {
	u32 heading;
	u32 node; /* 0 if it has not been placed */
};

/* A run of `builder.frame_names`, outermost first. */
struct named_frame {
	u32 first;
	u32 count; /* 0 if it has not been named */
};

struct builder {
	struct flame *flame;
	const struct profile *profile;
	struct placed_stack *stacks;
	struct named_frame *frames;
	VEC(u32) frame_names;
	VEC(u32) unplaced;
	struct strbuf text;
};

static u32 add_name(struct flame *flame, const char *text, const char *file, enum flame_kind kind)
{
	struct flame_name name = {
		.text = intern_string(&flame->strings, text),
		.is_code = kind != FLAME_HEADING,
		.file = intern_string(&flame->strings, file),
		.kind = kind,
	};

	size_t key_size = flame->naming == FLAME_BY_FILE ? sizeof(name) : offsetof(struct flame_name, file);

	return id_table_intern(&flame->name_ids, &flame->names, &name, key_size);
}

static u32 add_node(struct flame *flame, u32 parent, u32 name)
{
	struct flame_node node = { parent, name };

	return id_table_intern(&flame->node_ids, &flame->nodes, &node, sizeof(node));
}

static enum flame_kind kind_of_file(const struct profile *profile, u32 file)
{
	if (profile_file_is_jit(profile, file))
		return FLAME_JIT;
	u32 cpumode = profile->files.items[file].cpumode;

	return cpumode == CPUMODE_USER || cpumode == CPUMODE_GUEST_USER ? FLAME_USER : FLAME_KERNEL;
}

/* `function` is the frame's own, or one inlined there. */
static void name_function(struct builder *builder, u32 frame, u32 function)
{
	const struct profile *profile = builder->profile;
	u32 file = profile->frames.items[frame].file;
	const char *name = profile_text(profile, profile->functions.items[function].name);
	const char *file_name = profile_file_name(profile, file);
	enum flame_kind kind = kind_of_file(profile, file);

	strbuf_truncate(&builder->text, 0);
	if (builder->flame->naming == FLAME_ACROSS_RUNS)
		lasting_function_name(&builder->text, name, kind == FLAME_JIT ? "[JIT]" : file_name);
	else if (*name)
		strbuf_add(&builder->text, name);
	else
		profile_frame_name(profile, frame, &builder->text);
	vec_push(&builder->frame_names,
		 add_name(builder->flame, strbuf_text(&builder->text), file_name, kind));
}

static struct named_frame name_frame(struct builder *builder, u32 number)
{
	const struct profile_frame *frame = &builder->profile->frames.items[number];
	struct named_frame *named = &builder->frames[number];

	if (named->count)
		return *named;
	*named = (struct named_frame){ builder->frame_names.count, MAX(frame->line_count, 1) };
	name_function(builder, number, frame->function);
	for (u32 line = named->count - 1; line-- > 0;)
		name_function(builder, number,
			      builder->profile->lines.items[frame->first_line + line].function);
	return *named;
}

static u32 push_frame(struct builder *builder, u32 node, u32 frame)
{
	struct named_frame named = name_frame(builder, frame);

	for (u32 i = 0; i < named.count; i++)
		node = add_node(builder->flame, node, builder->frame_names.items[named.first + i]);
	return node;
}

static u32 place_stack(struct builder *builder, u32 heading, u32 stack)
{
	u32 node = heading;

	if (!stack)
		return push_frame(builder, heading, 0);
	profile_for_each_caller(at, builder->profile, stack) {
		if (builder->stacks[at].node && builder->stacks[at].heading == heading) {
			node = builder->stacks[at].node;
			break;
		}
		vec_push(&builder->unplaced, at);
	}
	while (builder->unplaced.count) {
		u32 at = builder->unplaced.items[--builder->unplaced.count];

		node = push_frame(builder, node, builder->profile->stacks.items[at].frame);
		builder->stacks[at] = (struct placed_stack){ heading, node };
	}
	return node;
}

static u32 push_heading(struct flame *flame, u32 node, const char *text)
{
	return *text ? add_node(flame, node, add_name(flame, text, "", FLAME_HEADING)) : node;
}

/* A row with the container of these labels, and the node under which their stacks go. */
static struct flame_row place_labels(struct builder *builder, u32 labels)
{
	struct flame *flame = builder->flame;
	const struct profile *profile = builder->profile;
	const char *container = profile_label_text(profile, labels, LABEL_CONTAINER);
	const char *heading = profile_label_text(profile, labels, LABEL_COMM);
	const char *state = profile_label_text(profile, labels, LABEL_STATE);
	struct flame_row row = {};

	if (flame->naming == FLAME_ACROSS_RUNS) {
		strbuf_truncate(&builder->text, 0);
		lasting_container_name(&builder->text, container);
		heading = container = strbuf_text(&builder->text);
	}
	row.container = intern_string(&flame->strings, container);
	row.node = push_heading(flame, 0, heading);
	if (*state) {
		AUTO_FREE char *mark = mem_format("[%s]", state);

		row.node = push_heading(flame, row.node, mark);
	}
	if (profile_label(profile, labels, LABEL_UNFINISHED))
		row.node = push_heading(flame, row.node, "[unfinished]");
	return row;
}

static void add_row(struct builder *builder, const struct profile_row *source, struct flame_row row)
{
	struct flame *flame = builder->flame;

	row.node = place_stack(builder, row.node, source->stack);
	u32 index = id_table_intern(&flame->row_ids, &flame->rows, &row, 3 * sizeof(u32));

	flame->rows.items[index].samples += source->samples;
	flame->rows.items[index].period += source->period;
}

void flame_add(struct flame *flame, const struct profile *profile, u32 event, u32 series)
{
	AUTO_FREE struct placed_stack *stacks = NEW_ARRAY(struct placed_stack, profile->stacks.count);
	AUTO_FREE struct named_frame *frames = NEW_ARRAY(struct named_frame, profile->frames.count);
	struct builder builder = { .flame = flame, .profile = profile, .stacks = stacks, .frames = frames };
	struct flame_row heading = {};
	u32 heading_labels = 0;

	if (!flame->nodes.count)
		vec_push(&flame->nodes,
			 (struct flame_node){ UINT32_MAX, add_name(flame, "", "", FLAME_HEADING) });
	vec_for_each(row, &profile->rows) {
		if (row->event != event)
			continue;
		if (row->labels != heading_labels)
			heading = place_labels(&builder, heading_labels = row->labels);
		heading.series = series;
		add_row(&builder, row, heading);
	}
	vec_free(&builder.frame_names);
	vec_free(&builder.unplaced);
	strbuf_free(&builder.text);
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct flame *flame = context;
	const struct flame_name *a = &flame->names.items[*(const u32 *)left];
	const struct flame_name *b = &flame->names.items[*(const u32 *)right];

	return strcmp(flame_text(flame, a->text), flame_text(flame, b->text))
		       ?: strcmp(flame_text(flame, a->file), flame_text(flame, b->file));
}

/*
 * All nodes but the root, in order of name. Sorting the names and counting is much faster than sorting nodes.
 */
static u32 *nodes_by_name(struct flame *flame)
{
	AUTO_FREE u32 *names = NEW_ARRAY(u32, flame->names.count);
	AUTO_FREE u32 *starts = NEW_ARRAY(u32, flame->names.count);
	u32 *nodes = NEW_ARRAY(u32, flame->nodes.count);

	for (u32 name = 0; name < flame->names.count; name++)
		names[name] = name;
	qsort_r(names, flame->names.count, sizeof(*names), compare_names, flame);
	for (u32 node = 1; node < flame->nodes.count; node++)
		starts[flame->nodes.items[node].name]++;
	for (u32 i = 0, start = 0; i < flame->names.count; i++) {
		u32 count = starts[names[i]];

		starts[names[i]] = start;
		start += count;
	}
	for (u32 node = 1; node < flame->nodes.count; node++)
		nodes[starts[flame->nodes.items[node].name]++] = node;
	return nodes;
}

/*
 * A node's place is its parent's, plus one, plus the descendants of its earlier siblings and those
 * themselves.
 */
static u32 *depth_first_numbers(struct flame *flame)
{
	const struct flame_node *nodes = flame->nodes.items;
	u32 count = flame->nodes.count;
	AUTO_FREE u32 *ordered = nodes_by_name(flame);
	AUTO_FREE u32 *descendants = NEW_ARRAY(u32, count);
	AUTO_FREE u32 *taken = NEW_ARRAY(u32, count);
	u32 *numbers = NEW_ARRAY(u32, count);

	for (u32 node = count - 1; node > 0; node--)
		descendants[nodes[node].parent] += descendants[node] + 1;
	for (u32 i = 0; i + 1 < count; i++) {
		u32 node = ordered[i];

		numbers[node] = 1 + taken[nodes[node].parent];
		taken[nodes[node].parent] += descendants[node] + 1;
	}
	for (u32 node = 1; node < count; node++)
		numbers[node] += numbers[nodes[node].parent];
	return numbers;
}

static int compare_rows(const void *left, const void *right)
{
	const struct flame_row *a = left, *b = right;

	return COMPARE(a->node, b->node) ?: COMPARE(a->series, b->series) ?: COMPARE(a->container, b->container);
}

void flame_sort(struct flame *flame)
{
	if (!flame->nodes.count)
		return;
	id_table_free(&flame->node_ids);
	id_table_free(&flame->row_ids);
	AUTO_FREE u32 *numbers = depth_first_numbers(flame);
	AUTO_FREE struct flame_node *old = mem_copy(flame->nodes.items, flame->nodes.count * sizeof(*old));

	for (u32 node = 1; node < flame->nodes.count; node++)
		flame->nodes.items[numbers[node]] =
			(struct flame_node){ numbers[old[node].parent], old[node].name };
	vec_for_each(row, &flame->rows)
		row->node = numbers[row->node];
	vec_sort(&flame->rows, compare_rows);
}

void flame_free(struct flame *flame)
{
	intern_free(&flame->strings);
	vec_free(&flame->names);
	vec_free(&flame->nodes);
	vec_free(&flame->rows);
	id_table_free(&flame->name_ids);
	id_table_free(&flame->node_ids);
	id_table_free(&flame->row_ids);
}

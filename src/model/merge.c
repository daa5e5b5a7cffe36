#include "model/merge.h"

#include "model/branches.h"

/* How much of a row is kept. */
enum detail {
	DETAIL_WHOLE,
	DETAIL_LEAF,
	DETAIL_NONE,
};

/* What has been measured so far of a table of strings or of label sets, which only grows. */
struct measured {
	size_t keys, bytes;
};

struct merge {
	struct profile *into;
	const struct profile *from;
	enum detail detail;
	struct measured measured[2];
	/* By a number in `from`, the one in `into`; 0 until it is needed. */
	u32 *files, *functions, *frames, *stacks, *labels, *events;
	VEC(u32) path;
};

static u32 copy_string(struct merge *merge, u32 string)
{
	return string ? profile_string(merge->into, profile_text(merge->from, string)) : 0;
}

static u32 copy_file(struct merge *merge, u32 number)
{
	const struct profile_file *file = &merge->from->files.items[number];

	if (!merge->files[number])
		merge->files[number] = profile_file(
			merge->into, &(struct profile_file){ .path = copy_string(merge, file->path),
							     .build_id = copy_string(merge, file->build_id),
							     .cpumode = file->cpumode });
	return merge->files[number];
}

static const char *text_if_any(const struct profile *profile, u32 string)
{
	return string ? profile_text(profile, string) : NULL;
}

static u32 copy_function(struct merge *merge, u32 number)
{
	const struct profile *from = merge->from;
	const struct profile_function *function = &from->functions.items[number];

	if (number && !merge->functions[number])
		merge->functions[number] =
			profile_function(merge->into, text_if_any(from, function->name),
					 text_if_any(from, function->system_name), function->start);
	return merge->functions[number];
}

static void copy_lines(struct merge *merge, const struct profile_frame *frame, u32 copy)
{
	AUTO_FREE struct profile_line *lines = NEW_ARRAY(struct profile_line, frame->line_count);

	for (u32 i = 0; i < frame->line_count; i++) {
		const struct profile_line *line = &merge->from->lines.items[frame->first_line + i];

		lines[i] = (struct profile_line){ copy_function(merge, line->function),
						  copy_string(merge, line->source), line->number };
	}
	profile_set_lines(merge->into, copy, lines, frame->line_count);
}

/* Generations mean nothing outside their own profile, so frames in one place are told apart by function. */
static u32 find_frame(struct profile *profile, u32 file, u64 offset, u32 function)
{
	for (u32 generation = function;; generation++) {
		size_t known = profile->frames.count;
		u32 frame = profile_frame(profile, file, offset, generation);

		if (frame == known)
			profile->frames.items[frame].function = function;
		if (profile->frames.items[frame].function == function)
			return frame;
	}
}

static u32 copy_frame(struct merge *merge, u32 number)
{
	const struct profile_frame *frame = &merge->from->frames.items[number];

	if (!number || merge->frames[number])
		return merge->frames[number];
	u32 file = copy_file(merge, frame->file);
	u32 copy = find_frame(merge->into, file, frame->offset, copy_function(merge, frame->function));

	if (frame->line_count && !merge->into->frames.items[copy].line_count)
		copy_lines(merge, frame, copy);
	return merge->frames[number] = copy;
}

static u32 copy_stack(struct merge *merge, u32 stack)
{
	const struct profile_stack *stacks = merge->from->stacks.items;

	if (!stack || merge->detail == DETAIL_NONE)
		return 0;
	if (merge->detail == DETAIL_LEAF)
		return profile_stack_push(merge->into, 0, copy_frame(merge, stacks[stack].frame));
	for (u32 at = stack; at && !merge->stacks[at]; at = stacks[at].callers)
		vec_push(&merge->path, at);
	while (merge->path.count) {
		u32 at = merge->path.items[--merge->path.count];

		merge->stacks[at] = profile_stack_push(merge->into, merge->stacks[stacks[at].callers],
						       copy_frame(merge, stacks[at].frame));
	}
	return merge->stacks[stack];
}

static bool keeps_label(enum detail detail, u32 key)
{
	return detail == DETAIL_WHOLE ||
	       (detail == DETAIL_LEAF &&
		(key == LABEL_COMM || key == LABEL_CGROUP || key == LABEL_CONTAINER));
}

static u32 copy_labels(struct merge *merge, u32 set)
{
	AUTO_VEC VEC(struct label) copies = { 0 };
	size_t count;
	const struct label *labels = profile_label_set(merge->from, set, &count);

	if (merge->labels[set])
		return merge->labels[set];
	for (const struct label *label = labels; label < labels + count; label++)
		if (keeps_label(merge->detail, label->key))
			vec_push(&copies, (struct label){ copy_string(merge, label->key),
							  copy_string(merge, label->unit),
							  label->unit ? label->value
								      : copy_string(merge, label->value) });
	if (merge->detail != DETAIL_WHOLE)
		vec_push(&copies, label_text(merge->into, LABEL_UNFINISHED, MERGE_FULL));
	return merge->labels[set] = profile_labels(merge->into, copies.items, copies.count);
}

/* One that an earlier event of `from` has taken is passed over: a name can be given twice. */
static u32 find_event(struct merge *merge, u32 index)
{
	const struct profile_event *event = &merge->from->events.items[index];
	struct profile *into = merge->into;
	u32 name = copy_string(merge, event->name);

	for (u32 found = 0; found < into->events.count; found++) {
		bool fits = into->events.items[found].name == name;

		for (u32 earlier = 0; fits && earlier < index; earlier++)
			fits = merge->events[earlier] != found;
		if (fits)
			return found;
	}
	vec_push(&into->events,
		 (struct profile_event){ .name = name,
					 .unit = copy_string(merge, event->unit),
					 .leader = event->leader < index ? merge->events[event->leader]
									 : into->events.count,
					 .attr = event->attr,
					 .group_name = copy_string(merge, event->group_name),
					 .field_labels = copy_string(merge, event->field_labels),
					 .fields_on_demand = event->fields_on_demand });
	return into->events.count - 1;
}

static void add_books(struct profile_event *into, const struct profile_event *from)
{
	into->uncounted |= from->uncounted;
	into->has_stacks |= from->has_stacks;
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		into->lost[reason] += from->lost[reason];
	into->left_out += from->left_out;
	if (into->due || from->due)
		into->due = profile_event_whole(into);
}

static void add_header(struct merge *merge)
{
	struct profile *into = merge->into;
	const struct profile *from = merge->from;

	vec_for_each(fact, &from->header) {
		u32 name = copy_string(merge, fact->name);
		bool is_known = false;

		vec_for_each(known, &into->header)
			is_known |= known->name == name;
		if (!is_known)
			vec_push(&into->header,
				 (struct profile_fact){ name, copy_string(merge, fact->value) });
	}
	into->main_file = into->main_file ?: copy_file(merge, from->main_file);
	into->start_time = MIN(into->start_time ?: from->start_time, from->start_time ?: into->start_time);
	into->duration += from->duration;
	into->foreign |= from->foreign;
}

/* Beside itself, an item has slots in its index; a key also has its hash, its address and its padding. */
#define INDEXED_BYTES(vec) ((vec)->count * (vec_item_size(vec) + 10))
#define KEY_OVERHEAD 56

static size_t measure_keys(const struct intern *table, struct measured *measured)
{
	for (; measured->keys < table->keys.count; measured->keys++)
		measured->bytes += table->keys.items[measured->keys].size + KEY_OVERHEAD;
	return measured->bytes;
}

static size_t measure(const struct profile *profile, struct measured measured[static 2])
{
	return measure_keys(&profile->strings, &measured[0]) +
	       measure_keys(&profile->label_sets, &measured[1]) + INDEXED_BYTES(&profile->files) +
	       INDEXED_BYTES(&profile->functions) + INDEXED_BYTES(&profile->frames) +
	       INDEXED_BYTES(&profile->stacks) + INDEXED_BYTES(&profile->rows) +
	       INDEXED_BYTES(&profile->branches) + profile->lines.count * sizeof(struct profile_line);
}

size_t profile_bytes(const struct profile *profile)
{
	return measure(profile, (struct measured[2]){ 0 });
}

static void choose_detail(struct merge *merge, size_t limit)
{
	size_t bytes = limit == SIZE_MAX ? 0 : measure(merge->into, merge->measured);
	enum detail detail = bytes >= limit	      ? DETAIL_NONE
			     : bytes >= limit / 4 * 3 ? DETAIL_LEAF
						      : DETAIL_WHOLE;

	if (MOVE_LEAVING(merge->detail, detail) != detail)
		memset(merge->labels, 0, merge->from->label_sets.keys.count * sizeof(u32));
}

static void add_branch(struct merge *merge, struct profile_branch branch)
{
	branch.start = copy_frame(merge, branch.start);
	branch.from = copy_frame(merge, branch.from);
	branch.to = copy_frame(merge, branch.to);
	branch.labels = copy_labels(merge, branch.labels);
	branch.event = merge->events[branch.event];
	branches_add(merge->into, &branch);
}

static void merge_free(struct merge *merge)
{
	free(merge->files);
	free(merge->functions);
	free(merge->frames);
	free(merge->stacks);
	free(merge->labels);
	free(merge->events);
	vec_free(&merge->path);
}

void profile_merge_within(struct profile *into, const struct profile *from, size_t limit)
{
	AUTO_VALUE(merge_free)
	struct merge merge = { .into = into,
			       .from = from,
			       .files = NEW_ARRAY(u32, from->files.count),
			       .functions = NEW_ARRAY(u32, from->functions.count),
			       .frames = NEW_ARRAY(u32, from->frames.count),
			       .stacks = NEW_ARRAY(u32, from->stacks.count),
			       .labels = NEW_ARRAY(u32, from->label_sets.keys.count),
			       .events = NEW_ARRAY(u32, from->events.count) };

	add_header(&merge);
	for (u32 event = 0; event < from->events.count; event++)
		merge.events[event] = find_event(&merge, event);
	vec_for_each(row, &from->rows) {
		choose_detail(&merge, limit);
		u32 stack = copy_stack(&merge, row->stack);

		profile_add(into, stack, copy_labels(&merge, row->labels), merge.events[row->event],
			    row->samples, row->period);
	}
	vec_for_each(branch, &from->branches) {
		choose_detail(&merge, limit);
		if (merge.detail == DETAIL_WHOLE)
			add_branch(&merge, *branch);
	}
	for (u32 event = 0; event < from->events.count; event++)
		add_books(&into->events.items[merge.events[event]], &from->events.items[event]);
}

void profile_merge(struct profile *into, const struct profile *from)
{
	profile_merge_within(into, from, SIZE_MAX);
}

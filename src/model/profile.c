#include "model/profile.h"

#include "base/text.h"
#include "event/attr.h"

enum {
	LONGEST_NAME = 16 << 10
};

const struct loss_kind loss_kinds[LOSS_REASON_COUNT] = {
	[LOSS_RING_FULL] = { "ring buffer full", "sample less often (-F or -c), or raise -m" },
	[LOSS_TABLE_FULL] = { "table full", "sample less often (-F or -c), or fewer tasks" },
	[LOSS_THROTTLED] = { "throttled", "sample less often, or raise kernel.perf_event_max_sample_rate",
			     true },
	[LOSS_DROPPED] = { "dropped by the PMU" },
	[LOSS_SKIPPED] = { "skipped by the kernel", NULL, true },
	[LOSS_UNENDED] = { "tasks ended mid-period", "sample more often, or use -a or -G", true },
	[LOSS_OTHER] = { "other" },
};

static const char *const fixed_strings[LABEL_KEY_END] = {
	"",
	[LABEL_COMM] = "comm",
	[LABEL_PID] = "pid",
	[LABEL_TID] = "tid",
	[LABEL_CPU] = "cpu",
	[LABEL_CGROUP] = "cgroup",
	[LABEL_CONTAINER] = "container",
	[LABEL_STATE] = "state",
	[LABEL_UNFINISHED] = "unfinished",
};

struct profile *profile_new(void)
{
	struct profile *profile = NEW(struct profile);

	for (size_t i = 0; i < ARRAY_SIZE(fixed_strings); i++)
		profile_string(profile, fixed_strings[i]);
	intern_bytes(&profile->label_sets, NULL, 0);
	(void)vec_extend(&profile->files, 1);
	(void)vec_extend(&profile->functions, 1);
	(void)vec_extend(&profile->frames, 1);
	/* No stack has these callers, so none is mistaken for the empty one. */
	vec_push(&profile->stacks, (struct profile_stack){ .callers = UINT32_MAX });
	return profile;
}

void profile_shrink(struct profile *profile)
{
	id_table_free(&profile->file_ids);
	id_table_free(&profile->function_ids);
	id_table_free(&profile->frame_ids);
	id_table_free(&profile->stack_ids);
	id_table_free(&profile->row_ids);
	id_table_free(&profile->branch_ids);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	profile_shrink(profile);
	intern_free(&profile->strings);
	intern_free(&profile->label_sets);
	vec_free(&profile->files);
	vec_free(&profile->functions);
	vec_free(&profile->lines);
	vec_free(&profile->frames);
	vec_free(&profile->stacks);
	vec_free(&profile->rows);
	vec_free(&profile->events);
	vec_free(&profile->branches);
	vec_free(&profile->header);
	vec_free(&profile->last_stack);
	free(profile);
}

u32 profile_string(struct profile *profile, const char *text)
{
	return intern_string(&profile->strings, text);
}

/* Each of these types starts with its key, which has no padding. */
#define FILE_KEY sizeof(struct profile_file)
#define FUNCTION_KEY sizeof(struct profile_function)
#define FRAME_KEY offsetof(struct profile_frame, function)
#define STACK_KEY sizeof(struct profile_stack)
#define ROW_KEY (offsetof(struct profile_row, event) + sizeof(u32))

u32 profile_file(struct profile *profile, const struct profile_file *file)
{
	return id_table_intern(&profile->file_ids, &profile->files, file, FILE_KEY);
}

/* Each frame of a stack repeats its name in the output. The hash keeps two long names apart. */
static u32 function_name(struct profile *profile, const char *name)
{
	size_t length = strlen(name);

	if (length <= LONGEST_NAME)
		return intern_bytes(&profile->strings, name, length);
	AUTO_FREE char *cut = mem_format("%.*s...%016llx", LONGEST_NAME - 19, name, hash_bytes(name, length));

	return profile_string(profile, cut);
}

u32 profile_function(struct profile *profile, const char *name, const char *system_name, u64 start)
{
	struct profile_function function = { .name = function_name(profile, name ?: system_name ?: ""),
					     .start = start };

	if (name && system_name && !text_equal(name, system_name))
		function.system_name = function_name(profile, system_name);
	return id_table_intern(&profile->function_ids, &profile->functions, &function, FUNCTION_KEY);
}

u32 profile_frame(struct profile *profile, u32 file, u64 offset, u32 generation)
{
	struct profile_frame frame = { .offset = offset, .file = file, .generation = generation };

	return id_table_intern(&profile->frame_ids, &profile->frames, &frame, FRAME_KEY);
}

u32 profile_stack_push(struct profile *profile, u32 callers, u32 frame)
{
	struct profile_stack stack = { .frame = frame, .callers = callers };

	profile->stacks_unordered = true;
	return id_table_intern(&profile->stack_ids, &profile->stacks, &stack, STACK_KEY);
}

/* While stacks come in rising order, as from tally's files, what follows the shared part needs no look-up. */
u32 profile_stack(struct profile *profile, const u32 *frames, size_t depth)
{
	size_t level = 0, known = MIN(depth, profile->last_stack.count);

	vec_reserve(&profile->last_stack, depth);
	u32 *last = profile->last_stack.items;

	while (level < known && profile->stacks.items[last[level]].frame == frames[depth - 1 - level])
		level++;
	if (level < known && profile->stacks.items[last[level]].frame > frames[depth - 1 - level])
		profile->stacks_unordered = true;
	for (; level < depth; profile->last_stack.count = ++level) {
		struct profile_stack stack = { frames[depth - 1 - level], level ? last[level - 1] : 0 };

		if (profile->stacks_unordered) {
			last[level] = profile_stack_push(profile, stack.callers, stack.frame);
		} else {
			last[level] = profile->stacks.count;
			vec_push(&profile->stacks, stack);
		}
	}
	return depth ? last[depth - 1] : 0;
}

static int compare_labels(const void *a, const void *b)
{
	const struct label *left = a, *right = b;

	return COMPARE(left->key, right->key) ?: COMPARE(left->unit, right->unit) ?: COMPARE(left->value, right->value);
}

u32 profile_labels(struct profile *profile, struct label *labels, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (labels[i - 1].key >= labels[i].key) {
			qsort(labels, count, sizeof(*labels), compare_labels);
			break;
		}
	}
	return intern_bytes(&profile->label_sets, labels, count * sizeof(*labels));
}

static bool counts_time(const char *name, const struct perf_event_attr *attr)
{
	return text_equal(name, OFF_CPU_EVENT) || (attr && attr_is_clock(attr));
}

u32 profile_add_event(struct profile *profile, const char *name, const struct perf_event_attr *attr)
{
	struct profile_event event = {
		.name = profile_string(profile, name),
		.unit = profile_string(profile, counts_time(name, attr) ? NANOSECONDS : "count"),
		.leader = profile->events.count,
	};

	if (attr) {
		event.attr = *attr;
		event.attr.size = sizeof(*attr);
	}
	vec_push(&profile->events, event);
	return event.leader;
}

u32 profile_add(struct profile *profile, u32 stack, u32 labels, u32 event, u64 samples, u64 period)
{
	struct profile_row empty = { .stack = stack, .labels = labels, .event = event };
	u32 row = id_table_intern(&profile->row_ids, &profile->rows, &empty, ROW_KEY);
	struct profile_event *books = &profile->events.items[event];

	profile->rows.items[row].samples += samples;
	profile->rows.items[row].period += period;
	books->samples += samples;
	books->period += period;
	if (profile_label(profile, labels, LABEL_UNFINISHED))
		books->unfinished += samples;
	if (stack && profile->stacks.items[stack].callers)
		books->has_stacks = true;
	return row;
}

void profile_set_lines(struct profile *profile, u32 frame, const struct profile_line *lines, size_t count)
{
	profile->frames.items[frame].first_line = profile->lines.count;
	profile->frames.items[frame].line_count = count;
	if (count)
		memcpy(vec_extend(&profile->lines, count), lines, count * sizeof(*lines));
}

void profile_set_fact(struct profile *profile, const char *name, const char *value)
{
	struct profile_fact fact = { profile_string(profile, name), profile_string(profile, value) };

	vec_for_each(known, &profile->header) {
		if (known->name == fact.name) {
			*known = fact;
			return;
		}
	}
	vec_push(&profile->header, fact);
}

const struct label *profile_label_set(const struct profile *profile, u32 labels, size_t *count)
{
	const struct interned *set = &profile->label_sets.keys.items[labels];

	*count = set->size / sizeof(struct label);
	return set->bytes;
}

const struct label *profile_label(const struct profile *profile, u32 labels, u32 key)
{
	size_t count;
	const struct label *set = profile_label_set(profile, labels, &count);

	for (size_t i = 0; i < count; i++)
		if (set[i].key == key)
			return &set[i];
	return NULL;
}

bool profile_has_label(const struct profile *profile, u32 key)
{
	for (u32 set = 0; key < profile->strings.keys.count && set < profile->label_sets.keys.count; set++)
		if (profile_label(profile, set, key))
			return true;
	return false;
}

const char *profile_label_text(const struct profile *profile, u32 labels, u32 key)
{
	const struct label *label = profile_label(profile, labels, key);

	return label && !label->unit ? profile_text(profile, label->value) : "";
}

const char *profile_file_name(const struct profile *profile, u32 file)
{
	const char *path = profile_file_path(profile, file);
	const char *slash = strrchr(path, '/');

	if (!*path)
		return "[unknown]";
	return slash && slash[1] && *path != '[' ? slash + 1 : path;
}

bool profile_file_is_jit(const struct profile *profile, u32 file)
{
	return text_after(profile_file_path(profile, file), "[JIT]");
}

void profile_frame_name(const struct profile *profile, u32 frame, struct strbuf *out)
{
	const struct profile_frame *place = &profile->frames.items[frame];
	const struct profile_function *function = &profile->functions.items[place->function];

	if (function->name) {
		strbuf_add(out, profile_text(profile, function->name));
		return;
	}
	strbuf_add(out, profile_file_name(profile, place->file));
	if (profile->files.items[place->file].path && !profile_file_is_jit(profile, place->file))
		strbuf_format(out, "+%#llx", function->start ?: place->offset);
}

bool profile_has_event(const struct profile *profile, const char *name)
{
	vec_for_each(event, &profile->events)
		if (text_equal(profile_text(profile, event->name), name))
			return true;
	return false;
}

bool profile_event_answers_to(const struct profile *profile, u32 event, const char *name)
{
	const char *rest = text_after(profile_text(profile, profile->events.items[event].name), name);

	return rest && (!*rest || (strchr(":/", *rest) && !profile_has_event(profile, name)));
}

u64 profile_event_lost(const struct profile_event *event)
{
	u64 lost = 0;

	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		lost += event->lost[reason];
	return lost;
}

u64 profile_event_whole(const struct profile_event *event)
{
	return event->samples + event->left_out + profile_event_lost(event);
}

u32 profile_first_event(const struct profile *profile)
{
	u32 first = profile->rows.count ? UINT32_MAX : 0;

	vec_for_each(row, &profile->rows)
		first = MIN(first, row->event);
	return first;
}

u64 profile_left_out(const struct profile *profile, u32 event)
{
	const struct profile_event *books = &profile->events.items[event];
	u64 kept = 0;

	vec_for_each(row, &profile->rows)
		kept += row->event == event ? row->samples : 0;
	return books->left_out + books->samples - MIN(kept, books->samples);
}

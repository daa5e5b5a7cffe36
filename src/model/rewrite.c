#include "model/rewrite.h"

#include "base/text.h"
#include "model/branches.h"
#include "model/sort_key.h"

void rewrite_rows(struct profile *profile,
		  bool (*visit)(const struct profile *, struct profile_row *, void *), void *context)
{
	size_t kept = 0;

	vec_for_each(row, &profile->rows)
		if (visit(profile, row, context))
			profile->rows.items[kept++] = *row;
	profile->rows.count = kept;
	id_table_free(&profile->row_ids);
}

void rewrite_clear_rows(struct profile *profile)
{
	vec_free(&profile->rows);
	id_table_free(&profile->row_ids);
	vec_for_each(event, &profile->events) {
		event->due = profile_event_whole(event);
		event->samples = event->period = event->unfinished = 0;
	}
}

static bool branch_becomes_only_event(struct profile_branch *branch, void *event)
{
	return MOVE_LEAVING(branch->event, 0) == *(u32 *)event;
}

static bool becomes_only_event(const struct profile *profile, struct profile_row *row, void *event)
{
	return MOVE_LEAVING(row->event, 0) == *(u32 *)event;
}

struct error *rewrite_keep_event(struct profile *profile, const char *name)
{
	AUTO_STRBUF struct strbuf names = { 0 };
	u32 kept = UINT32_MAX;

	for (u32 event = 0; event < profile->events.count; event++) {
		const char *known = profile_text(profile, profile->events.items[event].name);

		if (kept == UINT32_MAX && profile_event_answers_to(profile, event, name))
			kept = event;
		strbuf_format(&names, "%s%s", event ? ", " : "", known);
	}
	if (kept == UINT32_MAX)
		return error_remedy(error_new(ENOENT, "the recording has no event '%s'", name), "It has %s.",
				    strbuf_text(&names));
	rewrite_rows(profile, becomes_only_event, &kept);
	branches_keep(profile, branch_becomes_only_event, &kept);
	profile->events.items[0] = profile->events.items[kept];
	profile->events.items[0].leader = 0;
	profile->events.count = 1;
	return NULL;
}

/* For each stack, the innermost or outermost stack within it whose leaf matches, or 0. */
static u32 *find_matches(const struct profile *profile, const regex_t *functions, bool outermost)
{
	AUTO_FREE bool *matches = NEW_ARRAY(bool, profile->functions.count);
	u32 *found = NEW_ARRAY(u32, profile->stacks.count);

	for (size_t i = 0; i < profile->functions.count; i++) {
		u32 name = profile->functions.items[i].name;

		matches[i] = name && regexec(functions, profile_text(profile, name), 0, NULL, 0) == 0;
	}
	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct profile_stack *stack = &profile->stacks.items[i];

		found[i] = found[stack->callers];
		if (matches[profile->frames.items[stack->frame].function] && !(outermost && found[i]))
			found[i] = i;
	}
	return found;
}

static bool replace_stack(const struct profile *profile, struct profile_row *row, void *replacements)
{
	row->stack = ((u32 *)replacements)[row->stack] ?: row->stack;
	return true;
}

void rewrite_ignore_callees(struct profile *profile, const regex_t *functions)
{
	AUTO_FREE u32 *found = find_matches(profile, functions, true);

	rewrite_rows(profile, replace_stack, found);
}

static bool has_match(const struct profile *profile, struct profile_row *row, void *found)
{
	return ((u32 *)found)[row->stack];
}

void rewrite_label_parents(struct profile *profile, const regex_t *functions, bool drop_others)
{
	AUTO_FREE u32 *found = find_matches(profile, functions, false);
	AUTO_VEC VEC(struct label) labels = { 0 };
	u32 key = profile_string(profile, PARENT_LABEL), other = profile_string(profile, "[other]");

	if (drop_others)
		rewrite_rows(profile, has_match, found);
	vec_for_each(row, &profile->rows) {
		u32 function = profile->frames.items[profile->stacks.items[found[row->stack]].frame].function;
		size_t count;
		const struct label *old = profile_label_set(profile, row->labels, &count);

		labels.count = 0;
		for (size_t i = 0; i < count; i++)
			if (old[i].key != key)
				vec_push(&labels, old[i]);
		vec_push(&labels,
			 (struct label){ .key = key,
					 .value = found[row->stack] ? profile->functions.items[function].name
								    : other });
		row->labels = profile_labels(profile, labels.items, labels.count);
	}
	id_table_free(&profile->row_ids);
}

/* Leaves the frame its outermost line, and appends a frame for each of the others, outermost first. */
static void split_frame(struct profile *profile, u32 number)
{
	struct profile_frame frame = profile->frames.items[number];
	u32 own_line = frame.first_line + frame.line_count - 1;

	for (u32 line = own_line; line-- > frame.first_line;) {
		const char *name = profile_text(
			profile, profile->functions.items[profile->lines.items[line].function].name);
		AUTO_FREE char *marked = mem_format("%s (inlined)", name);
		struct profile_frame inlined = { .offset = frame.offset,
						 .file = frame.file,
						 .generation = profile->frames.count,
						 .function = profile_function(profile, marked, name, 0),
						 .first_line = line,
						 .line_count = 1 };

		vec_push(&profile->frames, inlined);
	}
	profile->frames.items[number].first_line = own_line;
	profile->frames.items[number].line_count = 1;
}

void rewrite_expand_inlines(struct profile *profile)
{
	size_t frame_count = profile->frames.count;
	AUTO_FREE u32 *added_from = NEW_ARRAY(u32, frame_count + 1);

	for (u32 frame = 0; frame <= frame_count; frame++) {
		added_from[frame] = profile->frames.count;
		if (frame < frame_count && profile->frames.items[frame].line_count > 1)
			split_frame(profile, frame);
	}
	if (profile->frames.count == frame_count)
		return;
	size_t stack_count = profile->stacks.count;
	AUTO_FREE struct profile_stack *old = mem_copy(profile->stacks.items, stack_count * sizeof(*old));
	AUTO_FREE u32 *renumbered = NEW_ARRAY(u32, stack_count);

	/* Distinct stacks stay distinct, so the new ones need no look-up. */
	profile->stacks.count = 1;
	for (size_t i = 1; i < stack_count; i++) {
		vec_push(&profile->stacks,
			 (struct profile_stack){ old[i].frame, renumbered[old[i].callers] });
		for (u32 frame = added_from[old[i].frame]; frame < added_from[old[i].frame + 1]; frame++)
			vec_push(&profile->stacks,
				 (struct profile_stack){ frame, profile->stacks.count - 1 });
		renumbered[i] = profile->stacks.count - 1;
	}
	profile->last_stack.count = 0;
	profile->stacks_unordered = true;
	profile_shrink(profile);
	rewrite_rows(profile, replace_stack, renumbered);
}

void rewrite_drop_inlines(struct profile *profile)
{
	vec_for_each(frame, &profile->frames) {
		if (frame->line_count > 1) {
			frame->line_count = 1;
			profile->lines.items[frame->first_line].function = frame->function;
		}
	}
}

void rewrite_mangle(struct profile *profile)
{
	vec_for_each(function, &profile->functions)
		function->name = MOVE_LEAVING(function->system_name, 0) ?: function->name;
	id_table_free(&profile->function_ids);
}

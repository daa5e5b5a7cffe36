#include "model/scope.h"

#include "model/filter.h"

void scope_add_term(struct scope *scope, const char *key, const char *text)
{
	vec_push(&scope->terms, (struct scope_term){ mem_string(key), mem_string(text) });
}

void scope_copy(struct scope *to, const struct scope *from)
{
	to->cgroup = mem_string_or_null(from->cgroup);
	vec_for_each(term, &from->terms)
		scope_add_term(to, term->key, term->text);
}

void scope_free(struct scope *scope)
{
	free(MOVE(scope->cgroup));
	vec_for_each(term, &scope->terms) {
		free(term->key);
		free(term->text);
	}
	vec_free(&scope->terms);
}

/* By label set and by frame. */
struct refusals {
	bool *labels, *frames;
};

static void refuse_by_term(const struct scope_term *term, const struct profile *profile,
			   const struct refusals *refusals)
{
	AUTO_VALUE(key_context_free) struct key_context context = { .profile = profile };
	AUTO_VEC sort_keys keys = { 0 };
	AUTO_STRBUF struct strbuf cell = { 0 };

	error_free(sort_keys_parse(profile, term->key, &keys));
	vec_for_each(key, &keys) {
		bool of_frames = key->kind == KEY_OF_FRAME;
		bool *refused = of_frames ? refusals->frames : refusals->labels;
		size_t count = of_frames ? profile->frames.count : profile->label_sets.keys.count;
		size_t length = sort_key_lasting_length(key, term->text) + 1; /* with what ends it */

		for (u32 subject = 0; subject < count; subject++) {
			strbuf_truncate(&cell, 0);
			key->format(key, &context, subject, &cell);
			refused[subject] |= strncmp(strbuf_text(&cell), term->text, length) != 0;
		}
	}
}

static void refuse_by_cgroup(char *cgroup, const struct profile *profile, bool *refused)
{
	const struct filter filter = { .cgroups = { &cgroup, 1 } };

	for (u32 set = 0; set < profile->label_sets.keys.count; set++)
		refused[set] = !filter_takes_labels(&filter, profile, set);
}

static void copy_rows(const struct profile *whole, const struct refusals *refusals, struct profile *part)
{
	vec_for_each(row, &whole->rows)
		if (!refusals->labels[row->labels] &&
		    !refusals->frames[whole->stacks.items[row->stack].frame])
			vec_push(&part->rows, *row);
}

/* They are known by having no capacity. */
static void borrow_rows(const struct profile *whole, struct profile *part)
{
	part->rows.items = whole->rows.items;
	part->rows.count = whole->rows.count;
}

void scope_apply(const struct scope *scope, unsigned int hidden_modes, const struct profile *whole,
		 struct profile *part)
{
	AUTO_FREE bool *labels = NEW_ARRAY(bool, whole->label_sets.keys.count);
	AUTO_FREE bool *frames = NEW_ARRAY(bool, whole->frames.count);
	const struct refusals refusals = { labels, frames };

	if (scope->cgroup)
		refuse_by_cgroup(scope->cgroup, whole, labels);
	for (u32 frame = 0; hidden_modes && frame < whole->frames.count; frame++)
		frames[frame] =
			hidden_modes >> whole->files.items[whole->frames.items[frame].file].cpumode & 1;
	vec_for_each(term, &scope->terms)
		refuse_by_term(term, whole, &refusals);
	*part = *whole;
	part->row_ids = part->branch_ids = (struct id_table){ 0 };
	memset(&part->rows, 0, sizeof(part->rows));
	memset(&part->branches, 0, sizeof(part->branches));
	memset(&part->events, 0, sizeof(part->events));
	if (scope->cgroup || hidden_modes || scope->terms.count)
		copy_rows(whole, &refusals, part);
	else
		borrow_rows(whole, part);
	vec_for_each(branch, &whole->branches)
		if (!labels[branch->labels] && !frames[branch->from])
			vec_push(&part->branches, *branch);
	vec_for_each(event, &whole->events)
		vec_push(&part->events, *event);
}

void scope_part_own_rows(struct profile *part)
{
	if (part->rows.capacity || !part->rows.count)
		return;
	part->rows.items = mem_copy(part->rows.items, part->rows.count * vec_item_size(&part->rows));
	part->rows.capacity = part->rows.count;
}

void scope_part_rebase(struct profile *part)
{
	vec_for_each(event, &part->events)
		event->samples = event->period = 0;
	vec_for_each(row, &part->rows) {
		part->events.items[row->event].samples += row->samples;
		part->events.items[row->event].period += row->period;
	}
}

void scope_part_free(struct profile *part)
{
	if (!part->rows.capacity)
		part->rows.items = NULL;
	vec_free(&part->rows);
	vec_free(&part->branches);
	vec_free(&part->events);
}

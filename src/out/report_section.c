#include "out/report_section.h"

#include "base/clock.h"
#include "out/number.h"

u32 report_section_leader(const struct profile *profile, enum choice group, u32 event)
{
	bool has_groups = false;

	for (u32 i = 0; i < profile->events.count; i++)
		has_groups |= profile->events.items[i].leader != i;
	if (group == CHOICE_OFF)
		return event;
	return group == CHOICE_ON && !has_groups ? 0 : profile->events.items[event].leader;
}

bool report_section_has_samples(const struct profile *profile, const struct report_style *style, u32 leader)
{
	for (u32 event = 0; event < profile->events.count; event++)
		if (report_section_leader(profile, style->group, event) == leader &&
		    (profile->events.items[event].samples || profile->events.items[event].period))
			return true;
	return false;
}

/* With children, -d and -S choose entries and not samples, so no share passes 100%. */
static struct amount left_by_filter(const struct report_section *section, size_t member)
{
	struct amount sum = { 0 };

	if (section->layout.children) {
		vec_for_each(row, &section->profile->rows)
			if (row->event == section->events.items[member])
				sum = amount_plus(sum, (struct amount){ row->samples, row->period });
		return sum;
	}
	vec_for_each(entry, &section->table.entries)
		sum = amount_plus(sum, table_sums(&section->table, entry, member)->self);
	return sum;
}

static void find_wholes(struct report_section *section)
{
	for (size_t member = 0; member < section->events.count; member++) {
		const struct profile_event *event =
			&section->profile->events.items[section->events.items[member]];
		struct amount all = { event->samples, event->period };

		vec_push(&section->wholes, section->style->relative ? left_by_filter(section, member) : all);
	}
}

struct error *report_section_build(struct report_section *section, u32 leader)
{
	const struct profile *profile = section->profile;
	const struct report_style *style = section->style;

	for (u32 event = 0; event < profile->events.count; event++)
		if (report_section_leader(profile, style->group, event) == leader)
			vec_push(&section->events, event);
	TRY(report_layout_of(style, profile, leader, &section->layout));
	bool is_of_event = !style->relative && !section->layout.by_thread; /* the percent limit */

	table_build(&section->table,
		    &(struct table_spec){ .profile = profile,
					  .keys = &section->layout.keys,
					  .events = section->events.items,
					  .event_count = section->events.count,
					  .filter = &style->filter,
					  .chains = style->chains.type != CHAIN_NONE &&
						    profile->events.items[leader].has_stacks,
					  .children = section->layout.children,
					  .least_share = is_of_event ? style->percent_limit : 0 });
	if (section->layout.by_thread)
		waits_order(&section->waits, &section->table);
	find_wholes(section);
	return NULL;
}

void report_section_free(struct report_section *section)
{
	vec_free(&section->events);
	vec_free(&section->wholes);
	report_layout_free(&section->layout);
	table_free(&section->table);
	waits_free(&section->waits);
}

const struct thread_waits *report_section_thread(const struct report_section *section,
						 const struct table_entry *entry)
{
	return section->layout.by_thread ? waits_of(&section->waits, &section->table, entry) : NULL;
}

/* Limits are of a thread's own time, or many idle threads would hide the busy ones. */
u64 report_section_scale(const struct report_section *section, const struct table_entry *entry)
{
	const struct thread_waits *thread = report_section_thread(section, entry);

	return thread ? thread->waited + thread->ran : section->wholes.items[0].period;
}

bool report_section_reaches_limit(const struct report_section *section, const struct table_entry *entry)
{
	return 100.0 * (double)table_sums(&section->table, entry, 0)->total.period >=
	       section->style->percent_limit * (double)report_section_scale(section, entry);
}

const char *report_section_title(const struct report_section *section, const struct sort_key *key)
{
	bool has_children = sort_keys_find(&section->layout.columns, "overhead_children") >= 0;

	return key->kind == KEY_SHARE && has_children ? "Self" : key->title;
}

double report_section_add_number(const struct report_section *section, const struct table_entry *entry,
				 const struct sort_key *key, size_t member, struct strbuf *out)
{
	const struct table *table = &section->table;
	const struct table_sums *sums = table_sums(table, entry, member);
	u64 value = table_value(sums, key->kind), whole = section->wholes.items[member].period;

	if (key->kind == KEY_SHARE || key->kind == KEY_CHILDREN_SHARE) {
		double share = number_percent(value, whole);

		number_add_fixed(out, share, 2, NULL);
		strbuf_add_char(out, '%');
		return share;
	}
	if (key->times_samples)
		value = sums->self.samples *
			table_cell(table, entry, sort_keys_find(&section->layout.keys, key->name))->number;
	if (key->kind == KEY_MILLISECONDS)
		number_add_fixed(out, (double)value / NS_PER_MS, 2, NULL);
	else if (key->kind == KEY_SAMPLES &&
		 section->profile->events.items[section->events.items[member]].uncounted)
		strbuf_add_char(out, '-');
	else
		number_add_whole(out, value, NULL);
	return (double)value;
}

#include "out/report_text.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/text.h"
#include "model/report_mode.h"
#include "model/waits.h"
#include "out/align.h"
#include "out/chain_text.h"
#include "out/number.h"
#include "out/report_books.h"

enum {
	FLUSH_BYTES = 64 * 1024
};

struct column {
	const struct sort_key *key;
	size_t index; /* in the table's keys */
	long width;
};

/* The table of one event, or of several side by side. */
struct section {
	const struct profile *profile;
	const struct report_style *style;
	VEC(u32) events;
	VEC(struct amount) wholes; /* by member: what shares are of */
	struct report_layout layout;
	struct table table;
	struct waits waits;
	struct call_graph graph;
	VEC(struct column) columns;
	struct strbuf text;
	FILE *out;
};

static void section_free(struct section *section)
{
	vec_free(&section->events);
	vec_free(&section->wholes);
	report_layout_free(&section->layout);
	table_free(&section->table);
	waits_free(&section->waits);
	call_graph_free(&section->graph);
	vec_free(&section->columns);
	strbuf_free(&section->text);
}

static void flush(struct strbuf *text, FILE *out)
{
	fwrite(strbuf_text(text), 1, text->length, out);
	strbuf_truncate(text, 0);
}

/* perf leaves out the column of a filter with one item, and names the item above the report. */
static const char *sole_item(const struct filter *filter, const struct sort_key *key)
{
	const strvec *list = text_equal(key->name, "comm")     ? &filter->comms
			     : text_equal(key->name, "dso")    ? &filter->files
			     : text_equal(key->name, "symbol") ? &filter->symbols
							       : NULL;

	return list && list->count == 1 ? list->items[0] : NULL;
}

static bool elides_columns(const struct filter *filter, const sort_keys *columns)
{
	vec_for_each(key, columns)
		if (!sort_key_is_sum(key) && !sole_item(filter, key))
			return true;
	return false;
}

static long width_of(struct section *section, const struct sort_key *key, size_t index)
{
	long width = MAX(key->width, (long)strlen(key->title));
	AUTO_STRBUF struct strbuf shown = { 0 };

	if (sort_key_is_sum(key))
		return key->width * (long)section->events.count;
	vec_for_each(entry, &section->table.entries) {
		strbuf_truncate(&shown, 0);
		escape_terminal(&shown, table_cell(&section->table, entry, index)->text);
		width = MAX(width, align_width(shown.text, shown.length));
	}
	return width;
}

static void choose_columns(struct section *section)
{
	const struct filter *filter = &section->style->filter;
	bool elide = elides_columns(filter, &section->layout.columns);

	vec_for_each(key, &section->layout.columns) {
		size_t index = sort_keys_find(&section->layout.keys, key->name);

		if (!elide || !sole_item(filter, key))
			vec_push(&section->columns,
				 (struct column){ key, index, width_of(section, key, index) });
	}
}

/* With children, -d and -S choose entries and not samples, so no share passes 100%. */
static struct amount left_by_filter(const struct section *section, size_t member)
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

static void find_wholes(struct section *section)
{
	for (size_t member = 0; member < section->events.count; member++) {
		const struct profile_event *event =
			&section->profile->events.items[section->events.items[member]];
		struct amount all = { event->samples, event->period };

		vec_push(&section->wholes, section->style->relative ? left_by_filter(section, member) : all);
	}
}

static void add_event_lines(struct section *section)
{
	const struct profile *profile = section->profile;
	struct strbuf *text = &section->text;
	bool several = section->events.count > 1;
	bool is_group = several &&
			profile->events.items[vec_last(&section->events)].leader == section->events.items[0];
	struct amount sum = { 0 };
	int thousands = 0;

	vec_for_each(whole, &section->wholes)
		sum = amount_plus(sum, *whole);
	for (; sum.samples > 1000 && thousands < 3; thousands++)
		sum.samples /= 1000;
	if (profile->events.items[section->events.items[0]].uncounted)
		strbuf_add(text, "# Samples: <not counted>");
	else
		strbuf_format(text, "# Samples: %llu%c", sum.samples, " KMG"[thousands]);
	strbuf_add(text, several ? " of events '" : " of event '");
	if (is_group) {
		u32 name = profile->events.items[section->events.items[0]].group_name;

		escape_terminal(text, name ? profile_text(profile, name) : "anon group");
		strbuf_add(text, " { ");
	}
	vec_for_each(event, &section->events) {
		escape_terminal(text, profile_text(profile, profile->events.items[*event].name));
		strbuf_add(text, event < &vec_last(&section->events) ? ", " : is_group ? " }'\n" : "'\n");
	}
	if (section->style->memory)
		strbuf_format(text, "# Total weight : %llu\n# Sort order   : %s\n#\n", sum.period,
			      section->style->sort ?: report_mode_keys(section->style));
	else
		strbuf_format(text, "# Event count (approx.): %llu\n#\n", sum.period);
}

static void add_titles(struct section *section)
{
	const char *separator = section->style->separator;
	struct strbuf *text = &section->text;
	bool has_children = sort_keys_find(&section->layout.columns, "overhead_children") >= 0;

	vec_for_each(column, &section->columns) {
		bool is_self = column->key->kind == KEY_SHARE && has_children;

		strbuf_add(text, column == section->columns.items ? "# " : separator ?: "  ");
		size_t start = text->length;

		escape_terminal(text, is_self ? "Self" : column->key->title);
		(sort_key_is_sum(column->key) ? align_right : align_left)(text, start, column->width);
	}
	strbuf_add_char(text, '\n');
	if (separator)
		return;
	vec_for_each(column, &section->columns) {
		strbuf_add(text, column == section->columns.items ? "# " : "  ");
		strbuf_repeat(text, '.', column->width);
	}
	strbuf_add(text, "\n#\n");
}

static double share_of(const struct section *section, size_t member, u64 period)
{
	u64 whole = section->wholes.items[member].period;

	return whole ? 100.0 * (double)period / (double)whole : 0;
}

static void add_sum(struct section *section, const struct table_entry *entry, const struct sort_key *key,
		    size_t member)
{
	u64 value = table_value(table_sums(&section->table, entry, member), key->kind);
	struct strbuf *text = &section->text;
	size_t start = text->length;

	strbuf_add_char(text, ' ');
	if (key->kind == KEY_SHARE || key->kind == KEY_CHILDREN_SHARE) {
		number_add_fixed(text, share_of(section, member, value), 2, NULL);
		strbuf_add_char(text, '%');
	} else if (key->kind == KEY_MILLISECONDS) {
		number_add_fixed(text, (double)value / NS_PER_MS, 2, NULL);
	} else if (key->kind == KEY_SAMPLES &&
		   section->profile->events.items[section->events.items[member]].uncounted) {
		strbuf_add_char(text, '-');
	} else {
		number_add_whole(text, value, NULL);
	}
	if (!section->style->separator)
		align_right(text, start, key->width);
}

static void add_product(struct section *section, const struct table_entry *entry, const struct column *column)
{
	u64 each = table_cell(&section->table, entry, column->index)->number;

	number_add_whole(&section->text, each * table_sums(&section->table, entry, 0)->self.samples, NULL);
}

static void add_row(struct section *section, const struct table_entry *entry)
{
	const char *separator = section->style->separator;
	struct strbuf *text = &section->text;

	vec_for_each(column, &section->columns) {
		bool is_sum = sort_key_is_sum(column->key);

		strbuf_add(text, !separator ? "  " : column == section->columns.items ? "" : separator);
		size_t start = text->length;

		for (size_t member = 0; is_sum && member < section->events.count; member++)
			add_sum(section, entry, column->key, member);
		if (column->key->times_samples)
			add_product(section, entry, column);
		else if (!is_sum)
			chain_text_add_field(text, table_cell(&section->table, entry, column->index)->text,
					     separator);
		if (column < &vec_last(&section->columns) || !(is_sum || column->key->ragged))
			align_left(text, start, column->width);
	}
	strbuf_add_char(text, '\n');
}

static struct chain_printer prepare_chains(struct section *section)
{
	const struct report_style *style = section->style;
	bool by_default = section->layout.children || section->layout.by_thread;

	section->graph = (struct call_graph){
		.table = &section->table,
		.key = style->chains.key,
		.callers_first = style->chains.order ? style->chains.order == CHAIN_CALLER : by_default,
	};
	return (struct chain_printer){
		.style = &style->chains,
		.graph = &section->graph,
		.whole = section->wholes.items[0].period,
		.separator = style->separator,
		.omit_entry = !style->fields && style->sort && text_after(style->sort, "sym"),
		.out = &section->text,
	};
}

static void add_entries(struct section *section)
{
	const struct report_style *style = section->style;
	struct chain_printer chains = prepare_chains(section);
	bool among_idle = false;

	vec_for_each(entry, &section->table.entries) {
		const struct thread_waits *thread =
			section->layout.by_thread ? waits_of(&section->waits, &section->table, entry) : NULL;
		/* Limits are of a thread's own time, or many idle threads would hide the busy ones. */
		u64 scale = thread ? thread->waited + thread->ran : chains.whole;

		if (100.0 * (double)table_sums(&section->table, entry, 0)->total.period <
		    style->percent_limit * (double)scale)
			continue;
		if (thread && thread->idle && !among_idle && !style->quiet)
			strbuf_add(&section->text,
				   "#\n# Idle threads, asleep for at least 99% of their time\n#\n");
		among_idle = thread && thread->idle;
		add_row(section, entry);
		if (section->table.spec.chains)
			chain_text_add(&chains, entry, scale);
		if (section->text.length >= FLUSH_BYTES)
			flush(&section->text, section->out);
		if (ferror(section->out))
			return;
	}
}

static u32 leader_of(const struct profile *profile, const struct report_style *style, u32 event)
{
	bool has_groups = false;

	for (u32 i = 0; i < profile->events.count; i++)
		has_groups |= profile->events.items[i].leader != i;
	if (style->group == CHOICE_OFF)
		return event;
	return style->group == CHOICE_ON && !has_groups ? 0 : profile->events.items[event].leader;
}

static struct error *write_section(const struct profile *profile, const struct report_style *style,
				   u32 leader, FILE *out)
{
	AUTO_VALUE(section_free) struct section section = { .profile = profile, .style = style, .out = out };
	bool has_samples = false;

	for (u32 event = 0; event < profile->events.count; event++) {
		if (leader_of(profile, style, event) == leader) {
			vec_push(&section.events, event);
			has_samples |=
				profile->events.items[event].samples || profile->events.items[event].period;
		}
	}
	if (!has_samples)
		return NULL;
	TRY(report_layout_of(style, profile, leader, &section.layout));
	table_build(&section.table, &(struct table_spec){ .profile = profile,
							  .keys = &section.layout.keys,
							  .events = section.events.items,
							  .event_count = section.events.count,
							  .filter = &style->filter,
							  .chains = style->chains.type != CHAIN_NONE &&
								    profile->events.items[leader].has_stacks,
							  .children = section.layout.children });
	if (section.layout.by_thread)
		waits_order(&section.waits, &section.table);
	find_wholes(&section);
	choose_columns(&section);
	if (!style->quiet) {
		add_event_lines(&section);
		add_titles(&section);
	}
	add_entries(&section);
	strbuf_add(&section.text, "\n\n");
	flush(&section.text, out);
	return NULL;
}

static struct error *write_preamble(const struct profile *profile, const struct report_style *style,
				    FILE *out)
{
	AUTO_VALUE(report_layout_free) struct report_layout layout = { 0 };
	AUTO_STRBUF struct strbuf text = { 0 };

	if (profile->events.count)
		TRY(report_layout_of(style, profile, 0, &layout));
	vec_for_each(key, &layout.columns) {
		if (sole_item(&style->filter, key)) {
			strbuf_format(&text, "# %s: ", key->name);
			escape_terminal(&text, sole_item(&style->filter, key));
			strbuf_add_char(&text, '\n');
		}
	}
	report_books_add_losses(profile, &text);
	flush(&text, out);
	return NULL;
}

struct error *report_text_write(const struct profile *profile, const struct report_style *style, FILE *out)
{
	if (!style->quiet)
		TRY(write_preamble(profile, style, out));
	for (u32 event = 0; event < profile->events.count && !ferror(out); event++)
		if (leader_of(profile, style, event) == event)
			TRY(write_section(profile, style, event, out));
	return NULL;
}

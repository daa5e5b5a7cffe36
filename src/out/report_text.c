#include "out/report_text.h"

#include "base/escape.h"
#include "base/text.h"
#include "model/report_mode.h"
#include "out/align.h"
#include "out/chain_text.h"
#include "out/emit.h"
#include "out/report_books.h"
#include "out/report_section.h"

enum {
	FLUSH_BYTES = 64 * 1024
};

struct column {
	const struct sort_key *key;
	size_t index; /* in the table's keys */
	long width;
};

struct page {
	const struct report_section *section;
	struct call_graph graph;
	VEC(struct column) columns;
	struct strbuf text;
	FILE *out;
};

static void page_free(struct page *page)
{
	call_graph_free(&page->graph);
	vec_free(&page->columns);
	strbuf_free(&page->text);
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

static long width_of(const struct report_section *section, const struct sort_key *key, size_t index)
{
	long width = MAX(key->width, (long)strlen(key->title));
	AUTO_STRBUF struct strbuf shown = { 0 };

	if (sort_key_is_sum(key))
		return key->width * (long)section->events.count;
	vec_for_each(entry, &section->table.entries) {
		if (!report_section_reaches_limit(section, entry))
			continue;
		strbuf_truncate(&shown, 0);
		escape_terminal(&shown, table_cell(&section->table, entry, index)->text);
		width = MAX(width, align_width(shown.text, shown.length));
	}
	return width;
}

static void choose_columns(struct page *page)
{
	const struct report_section *section = page->section;
	const struct filter *filter = &section->style->filter;
	bool elide = elides_columns(filter, &section->layout.columns);

	vec_for_each(key, &section->layout.columns) {
		size_t index = sort_keys_find(&section->layout.keys, key->name);

		if (!elide || !sole_item(filter, key))
			vec_push(&page->columns,
				 (struct column){ key, index, width_of(section, key, index) });
	}
}

static void add_event_lines(struct page *page)
{
	const struct report_section *section = page->section;
	const struct profile *profile = section->profile;
	struct strbuf *text = &page->text;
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
	if (!section->style->memory) {
		strbuf_format(text, "# Event count (approx.): %llu\n#\n", sum.period);
		return;
	}
	const char *sort = section->style->sort, *added = sort ? text_after(sort, "+") : NULL;

	strbuf_format(text, "# Total weight : %llu\n# Sort order   : %s%s%s\n#\n", sum.period,
		      sort && !added ? sort : report_mode_keys(section->style), added ? "," : "",
		      added ?: "");
}

static void add_titles(struct page *page)
{
	const struct report_section *section = page->section;
	const char *separator = section->style->separator;
	struct strbuf *text = &page->text;

	vec_for_each(column, &page->columns) {
		strbuf_add(text, column == page->columns.items ? "# " : separator ?: "  ");
		size_t start = text->length;

		escape_terminal(text, report_section_title(section, column->key));
		(sort_key_is_sum(column->key) ? align_right : align_left)(text, start, column->width);
	}
	strbuf_add_char(text, '\n');
	if (separator)
		return;
	vec_for_each(column, &page->columns) {
		strbuf_add(text, column == page->columns.items ? "# " : "  ");
		strbuf_repeat(text, '.', column->width);
	}
	strbuf_add(text, "\n#\n");
}

static void add_sum(struct page *page, const struct table_entry *entry, const struct sort_key *key,
		    size_t member)
{
	size_t start = page->text.length;

	strbuf_add_char(&page->text, ' ');
	report_section_add_number(page->section, entry, key, member, &page->text);
	if (!page->section->style->separator)
		align_right(&page->text, start, key->width);
}

static void add_row(struct page *page, const struct table_entry *entry)
{
	const struct report_section *section = page->section;
	const char *separator = section->style->separator;
	struct strbuf *text = &page->text;

	vec_for_each(column, &page->columns) {
		bool is_sum = sort_key_is_sum(column->key);

		strbuf_add(text, !separator ? "  " : column == page->columns.items ? "" : separator);
		size_t start = text->length;

		for (size_t member = 0; is_sum && member < section->events.count; member++)
			add_sum(page, entry, column->key, member);
		if (column->key->times_samples)
			report_section_add_number(section, entry, column->key, 0, text);
		else if (!is_sum)
			chain_text_add_field(text, table_cell(&section->table, entry, column->index)->text,
					     separator);
		if (column < &vec_last(&page->columns) || !(is_sum || column->key->ragged))
			align_left(text, start, column->width);
	}
	strbuf_add_char(text, '\n');
}

static struct chain_printer prepare_chains(struct page *page)
{
	const struct report_section *section = page->section;
	const struct report_style *style = section->style;
	bool by_default = section->layout.children || section->layout.by_thread;

	page->graph = (struct call_graph){
		.table = &section->table,
		.key = style->chains.key,
		.callers_first = style->chains.order ? style->chains.order == CHAIN_CALLER : by_default,
	};
	return (struct chain_printer){
		.style = &style->chains,
		.graph = &page->graph,
		.whole = section->wholes.items[0].period,
		.separator = style->separator,
		.omit_entry = !style->fields && style->sort && text_after(style->sort, "sym"),
		.out = &page->text,
	};
}

static struct error *add_entries(struct page *page)
{
	const struct report_section *section = page->section;
	const struct report_style *style = section->style;
	struct chain_printer chains = prepare_chains(page);
	bool among_idle = false;
	int added = 0;

	vec_for_each(entry, &section->table.entries) {
		const struct thread_waits *thread = report_section_thread(section, entry);

		if (!report_section_reaches_limit(section, entry))
			continue;
		if (style->entry_limit && ++added > style->entry_limit)
			break;
		if (thread && thread->idle && !among_idle && !style->quiet)
			strbuf_add(&page->text,
				   "#\n# Idle threads, asleep for at least 99% of their time\n#\n");
		among_idle = thread && thread->idle;
		add_row(page, entry);
		if (section->table.spec.chains)
			TRY(chain_text_add(&chains, entry, report_section_scale(section, entry)));
		if (page->text.length >= FLUSH_BYTES)
			emit(&page->text, page->out);
		if (ferror(page->out))
			break;
	}
	return NULL;
}

static struct error *write_section(const struct profile *profile, const struct report_style *style,
				   u32 leader, FILE *out)
{
	AUTO_VALUE(report_section_free)
	struct report_section section = { .profile = profile, .style = style };
	AUTO_VALUE(page_free) struct page page = { .section = &section, .out = out };

	TRY(report_section_build(&section, leader));
	choose_columns(&page);
	if (!style->quiet) {
		add_event_lines(&page);
		add_titles(&page);
	}
	TRY(add_entries(&page));
	strbuf_add(&page.text, "\n\n");
	emit(&page.text, out);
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
	emit(&text, out);
	return NULL;
}

struct error *report_text_write(const struct profile *profile, const struct report_style *style, FILE *out)
{
	if (!style->quiet)
		TRY(write_preamble(profile, style, out));
	for (u32 event = 0; event < profile->events.count && !ferror(out); event++)
		if (report_section_has_samples(profile, style, event))
			TRY(write_section(profile, style, event, out));
	return NULL;
}

/* The --per-cgroup table: one row for each cgroup, busiest first, as text, CSV or JSON. */
#include "base/escape.h"
#include "out/align.h"
#include "out/stat_columns.h"

#define LEAST_WIDTH 5 /* holds any rate, so that columns seldom move between intervals */

struct ranked_row {
	u64 load;
	const struct counts_row *row;
};

struct table {
	const struct stat_page *page;
	stat_columns columns;
	VEC(struct ranked_row) rows;
};

/* CPU time if that is counted, else the first event that is. */
static size_t ranking_event(const struct counts *counts)
{
	size_t count = counts->events->events.count, first = count;

	for (size_t i = 0; i < count; i++) {
		const struct event *event = &counts->events->events.items[i];

		if (event->tool || stat_columns_unsupported(counts, i))
			continue;
		if (event_is_clock(event))
			return i;
		first = MIN(first, i);
	}
	return first;
}

static int busiest_first(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return COMPARE(b->load, a->load)				      ?:
		       strcmp(a->row->owner.cgroup, b->row->owner.cgroup) ?:
									    place_compare(&a->row->owner.place, &b->row->owner.place);
}

static void rank_rows(struct table *table)
{
	const struct counts *counts = table->page->counts;
	size_t event = ranking_event(counts);

	vec_for_each(row, &counts->rows)
		if (!(*row)->hidden)
			vec_push(&table->rows, (struct ranked_row){ event < counts->events->events.count
									    ? (*row)->values[event].scaled
									    : 0,
								    *row });
	vec_sort(&table->rows, busiest_first);
}

static void add_json(const struct table *table)
{
	const struct stat_page *page = table->page;

	vec_for_each(ranked, &table->rows) {
		page->format->add_time(page);
		page->format->add_owner(page, &ranked->row->owner);
		page->format->add_group(page, &ranked->row->owner);
		vec_for_each(column, &table->columns) {
			escape_json(page->out, column->key);
			strbuf_add(page->out, " : ");
			if (!column->add_cell(page, column, ranked->row))
				strbuf_add(page->out, "null");
			strbuf_add(page->out, column == &vec_last(&table->columns) ? "}\n" : ", ");
		}
	}
}

static void add_csv_field(const struct stat_page *page, const char *text, bool is_last)
{
	escape_csv(page->out, text, page->style->separator);
	strbuf_add(page->out, is_last ? "\n" : page->style->separator);
}

static void add_csv_header(const struct table *table)
{
	const struct stat_page *page = table->page;
	const struct counts *counts = page->counts;
	enum place_kind kind = counts->rows.count ? counts->rows.items[0]->owner.place.kind : PLACE_MACHINE;

	if (page->style->intervals)
		add_csv_field(page, "interval", false);
	if (kind != PLACE_MACHINE)
		add_csv_field(page, stat_place_name(kind), false);
	if (kind != PLACE_MACHINE && kind != PLACE_CPU)
		add_csv_field(page, "cpus", false);
	add_csv_field(page, "cgroup", false);
	add_csv_field(page, "container", false);
	vec_for_each(column, &table->columns)
		add_csv_field(page, column->key, column == &vec_last(&table->columns));
}

static void add_csv(const struct table *table)
{
	const struct stat_page *page = table->page;

	vec_for_each(ranked, &table->rows) {
		const struct owner *owner = &ranked->row->owner;
		AUTO_FREE char *name = owner->container ? container_title(owner->container) : NULL;

		page->format->add_time(page);
		page->format->add_owner(page, owner);
		add_csv_field(page, owner->cgroup, false);
		escape_csv(page->out, name ?: "", page->style->separator);
		vec_for_each(column, &table->columns) {
			strbuf_add(page->out, page->style->separator);
			size_t start = page->out->length;

			column->add_cell(page, column, ranked->row);
			stat_csv_seal_field(page, start);
		}
		strbuf_add_char(page->out, '\n');
	}
}

/* The cells of the text form, each ending in a newline, row by row. The first two rows are the titles. */
static void add_cells(const struct table *table, struct strbuf *cells)
{
	struct stat_page page = *table->page;

	page.out = cells;
	vec_for_each(column, &table->columns) {
		strbuf_add_bytes(cells, column->title,
				 strchr(column->title, '\n') ? strcspn(column->title, "\n") : 0);
		strbuf_add_char(cells, '\n');
	}
	vec_for_each(column, &table->columns) {
		const char *last_line = strchr(column->title, '\n');

		strbuf_format(cells, "%s\n", last_line ? last_line + 1 : column->title);
	}
	vec_for_each(ranked, &table->rows) {
		vec_for_each(column, &table->columns) {
			if (column->is_idle || !column->add_cell(&page, column, ranked->row))
				strbuf_add_char(cells, '-');
			strbuf_add_char(cells, '\n');
		}
	}
}

static void measure_cells(const char *cell, long *widths, size_t columns)
{
	for (size_t i = 0; *cell; i = i + 1 < columns ? i + 1 : 0) {
		const char *end = strchr(cell, '\n');

		widths[i] = MAX(MAX(widths[i], LEAST_WIDTH), align_width(cell, end - cell));
		cell = end + 1;
	}
}

/* Returns the next row's cells. */
static const char *add_text_row(const struct table *table, const char *cell, const long *widths)
{
	struct strbuf *out = table->page->out;

	for (size_t i = 0; i < table->columns.count; i++) {
		const char *end = strchr(cell, '\n');

		if (!table->columns.items[i].is_idle) {
			strbuf_repeat(out, ' ', 1 + widths[i] - align_width(cell, end - cell));
			strbuf_add_bytes(out, cell, end - cell);
		}
		cell = end + 1;
	}
	return cell;
}

/* The name comes last, where it can be of any length. */
static void add_text_name(struct strbuf *out, const struct owner *owner)
{
	AUTO_FREE char *title = cgroup_title(owner->cgroup, owner->container);

	strbuf_add(out, "  ");
	if (owner->place.kind != PLACE_MACHINE) {
		place_format(&owner->place, out);
		strbuf_add_char(out, ' ');
	}
	escape_terminal(out, title);
	strbuf_add_char(out, '\n');
}

static void add_text(const struct table *table)
{
	struct strbuf *out = table->page->out;
	AUTO_STRBUF struct strbuf cells = {};
	AUTO_FREE long *widths = NEW_ARRAY(long, table->columns.count);

	add_cells(table, &cells);
	measure_cells(cells.text, widths, table->columns.count);
	const char *next = add_text_row(table, cells.text, widths);

	strbuf_add_char(out, '\n');
	next = add_text_row(table, next, widths);
	strbuf_add(out, "  cgroup\n");
	vec_for_each(ranked, &table->rows) {
		next = add_text_row(table, next, widths);
		add_text_name(out, &ranked->row->owner);
	}
}

static void add_unsupported_note(const struct stat_page *page)
{
	bool any = false;

	for (size_t i = 0; i < page->counts->events->events.count; i++) {
		if (!stat_columns_unsupported(page->counts, i))
			continue;
		strbuf_add(page->out, any ? ", " : "\n Not supported here, so left out: ");
		escape_terminal(page->out, page->counts->events->events.items[i].name);
		any = true;
	}
	if (any)
		strbuf_add_char(page->out, '\n');
}

void stat_table_add(const struct stat_page *page, bool is_first)
{
	struct table table = { .page = page, .columns = stat_columns_new(page) };

	rank_rows(&table);
	if (page->format == &stat_json_format) {
		add_json(&table);
	} else if (page->format == &stat_csv_format) {
		if (is_first)
			add_csv_header(&table);
		add_csv(&table);
	} else {
		if (page->is_interval) {
			strbuf_add(page->out, is_first ? "# time " : "\n# time ");
			number_add_seconds(page->out, page->timestamp_ns, NULL);
			strbuf_add_char(page->out, '\n');
		}
		add_text(&table);
		if (is_first)
			add_unsupported_note(page);
	}
	stat_columns_free(&table.columns);
	vec_free(&table.rows);
}

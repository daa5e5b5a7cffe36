/*
 * The tables of --per-cgroup, busiest first, and of --metric-only: a row for each owner, as text, CSV or
 * JSON.
 */
#include "base/escape.h"
#include "out/align.h"
#include "out/stat_columns.h"

/* These hold any rate and most metrics, so that columns seldom move between intervals. */
#define LEAST_WIDTH 5
#define LEAST_METRIC_WIDTH 10

struct ranked_row {
	u64 load;
	const struct counts_row *row;
};

struct table {
	const struct stat_page *page;
	stat_columns columns;
	struct owner shape; /* has the parts that the rows' owners have */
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

/* As the lines of --per-thread -a do, leaves out the threads that did nothing. */
static bool is_shown(const struct stat_page *page, const struct counts_row *row)
{
	bool counted = !page->style->skip_zero_counts;

	for (size_t i = 0; !counted && i < page->counts->events->events.count; i++)
		counted = row->values[i].raw.value && !page->counts->events->events.items[i].tool;
	return counted && !row->hidden;
}

static void rank_rows(struct table *table)
{
	const struct counts *counts = table->page->counts;
	size_t event = ranking_event(counts);

	vec_for_each(row, &counts->rows)
		if (is_shown(table->page, *row))
			vec_push(&table->rows, (struct ranked_row){ event < counts->events->events.count
									    ? (*row)->values[event].scaled
									    : 0,
								    *row });
	if (table->page->style->per_cgroup)
		vec_sort(&table->rows, busiest_first);
}

static void add_json(const struct table *table)
{
	const struct stat_page *page = table->page;

	vec_for_each(ranked, &table->rows) {
		page->format->add_time(page);
		page->format->add_owner(page, &ranked->row->owner);
		if (table->shape.cgroup || table->shape.prog)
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
	enum place_kind kind = table->shape.place.kind;

	if (page->style->intervals)
		add_csv_field(page, "interval", false);
	if (kind != PLACE_MACHINE)
		add_csv_field(page, stat_place_name(kind), false);
	if (kind != PLACE_MACHINE && kind != PLACE_CPU)
		add_csv_field(page, "cpus", false);
	if (table->shape.comm)
		add_csv_field(page, "thread", false);
	if (table->shape.prog)
		add_csv_field(page, "prog", false);
	if (table->shape.cgroup) {
		add_csv_field(page, "cgroup", false);
		add_csv_field(page, "container", false);
	}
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
		if (table->shape.prog)
			add_csv_field(page, owner->prog ?: "", false);
		if (table->shape.cgroup) {
			add_csv_field(page, owner->cgroup ?: "", false);
			add_csv_field(page, name ?: "", false);
		}
		vec_for_each(column, &table->columns) {
			if (column != table->columns.items)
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

static void measure_cells(const char *cell, long *widths, size_t columns, long least)
{
	for (size_t i = 0; *cell; i = i + 1 < columns ? i + 1 : 0) {
		const char *end = strchr(cell, '\n');

		widths[i] = MAX(MAX(widths[i], least), align_width(cell, end - cell));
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
	AUTO_FREE char *title = owner->cgroup ? cgroup_title(owner->cgroup, owner->container) : NULL;

	if (title || owner->prog) {
		strbuf_add(out, "  ");
		escape_terminal(out, title ?: owner->prog);
	}
	strbuf_add_char(out, '\n');
}

/* --metric-only starts a row as perf does: with the time, and the place or the thread. */
static void add_text_lead(const struct stat_page *page, const struct owner *owner)
{
	if (!page->style->per_cgroup)
		page->format->add_time(page);
	page->format->add_owner(page, owner);
}

/* Returns the first row's cells. */
static const char *add_text_titles(const struct table *table, const char *cell, const long *widths)
{
	struct strbuf *out = table->page->out;
	size_t start = out->length;

	add_text_lead(table->page, &table->shape);
	long indent = align_width(strbuf_text(out) + start, out->length - start);

	strbuf_truncate(out, start);
	for (int line = 0; line < 2; line++) {
		bool is_comment = indent && table->page->is_interval;

		strbuf_format(out, "%-*s", (int)indent, is_comment ? "#" : "");
		cell = add_text_row(table, cell, widths);
		strbuf_add(out, !line		      ? "\n"
				: table->shape.cgroup ? "  cgroup\n"
				: table->shape.prog   ? "  program\n"
						      : "\n");
	}
	return cell;
}

static void add_text(const struct table *table, bool with_titles)
{
	const struct stat_page *page = table->page;
	AUTO_STRBUF struct strbuf cells = {};
	AUTO_FREE long *widths = NEW_ARRAY(long, table->columns.count);
	size_t start = page->out->length;

	add_cells(table, &cells);
	measure_cells(cells.text, widths, table->columns.count,
		      page->style->metric_only ? LEAST_METRIC_WIDTH : LEAST_WIDTH);
	const char *next = add_text_titles(table, cells.text, widths);

	if (!with_titles)
		strbuf_truncate(page->out, start);
	vec_for_each(ranked, &table->rows) {
		add_text_lead(page, &ranked->row->owner);
		next = add_text_row(table, next, widths);
		add_text_name(page->out, &ranked->row->owner);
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

	if (page->counts->rows.count)
		table.shape = page->counts->rows.items[0]->owner;
	if (page->style->per_cgroup)
		table.shape.cgroup = "";
	rank_rows(&table);
	if (page->format == &stat_json_format) {
		add_json(&table);
	} else if (page->format == &stat_csv_format) {
		if (is_first)
			add_csv_header(&table);
		add_csv(&table);
	} else {
		if (page->is_interval && page->style->per_cgroup) {
			strbuf_add(page->out, is_first ? "# time " : "\n# time ");
			number_add_seconds(page->out, page->timestamp_ns, NULL);
			strbuf_add_char(page->out, '\n');
		}
		add_text(&table, is_first || page->style->per_cgroup);
		if (is_first && (page->style->per_cgroup || !page->is_interval))
			add_unsupported_note(page);
	}
	stat_columns_free(&table.columns);
	vec_free(&table.rows);
}

#include "out/prog_table.h"

#include <math.h>

#include "base/escape.h"
#include "out/align.h"
#include "out/number.h"
#include "out/prog_cells.h"

static void add_json_cell(struct strbuf *out, const struct prog_cell *cell)
{
	AUTO_FREE char *key = mem_format("%s%s", cell->key, cell->suffix[0]);

	escape_json(out, key);
	strbuf_add(out, " : ");
	if (cell->kind == CELL_LIST) {
		strbuf_add_char(out, '[');
		vec_for_each(item, cell->list) {
			strbuf_add(out, item == cell->list->items ? "" : ", ");
			escape_json(out, *item);
		}
		strbuf_add_char(out, ']');
	} else if (cell->kind == CELL_TEXT && cell->text) {
		escape_json(out, cell->text);
	} else if (cell->kind == CELL_NUMBER && isfinite(cell->number)) {
		number_add_for_machines(out, cell->number);
	} else {
		strbuf_add(out, "null");
	}
}

static void add_json_row(struct strbuf *out, const prog_cells *row)
{
	vec_for_each(cell, row) {
		strbuf_add(out, cell == row->items ? "{" : ", ");
		add_json_cell(out, cell);
	}
	strbuf_add(out, "}\n");
}

static void add_csv_row(struct strbuf *out, const prog_cells *row, const char *separator, bool as_header)
{
	vec_for_each(cell, row) {
		AUTO_FREE char *list = cell->list ? strvec_join(cell->list, "; ") : NULL;
		AUTO_STRBUF struct strbuf field = { 0 };

		if (as_header)
			strbuf_format(&field, "%s%s", cell->key, cell->suffix[0]);
		else if (cell->kind != CELL_NUMBER)
			strbuf_add(&field, list ?: cell->text ?: "");
		else if (isfinite(cell->number))
			number_add_for_machines(&field, cell->number);
		escape_csv(out, strbuf_text(&field), separator);
		strbuf_add(out, cell == &vec_last(row) ? "\n" : separator);
	}
}

static bool says_something(const struct prog_cell *cell)
{
	return cell->kind == CELL_NUMBER ? isfinite(cell->number)
					 : cell->text || (cell->list && cell->list->count);
}

char *prog_cell_spell(const struct prog_cell *cell, bool as_header)
{
	struct strbuf out = { 0 };

	if (as_header) {
		escape_terminal(&out, cell->title);
		strbuf_add(&out, cell->suffix[1]);
	} else if (!says_something(cell)) {
		strbuf_add_char(&out, '-');
	} else if (cell->kind == CELL_NUMBER) {
		double unit = pow(10, -cell->decimals);

		strbuf_repeat(&out, cell->mark, cell->mark != 0);
		number_add_fixed(&out, cell->mark == '<' ? ceil(cell->number / unit) * unit : cell->number,
				 cell->decimals, NULL);
	} else {
		escape_terminal(&out, cell->text ?: cell->list->items[0]);
		if (cell->list && cell->list->count > 1)
			strbuf_format(&out, " +%zu", cell->list->count - 1);
	}
	return strbuf_take(&out);
}

/* Few hosts have misses or containers, so those show only if they do. */
long prog_rows_width(const prog_rows *rows, size_t column)
{
	const struct prog_cell *first = &rows->items[0].items[column];
	bool is_idle = !strcmp(first->key, "recursion-misses") || !strcmp(first->key, "containers");
	long width = 0;

	for (size_t line = 0; first->title && line <= rows->count; line++) {
		const struct prog_cell *cell = line ? &rows->items[line - 1].items[column] : first;
		AUTO_FREE char *text = prog_cell_spell(cell, !line);

		width = MAX(width, align_width(text, strlen(text)));
		is_idle &= !line || !says_something(cell) || (cell->kind == CELL_NUMBER && cell->number == 0);
	}
	return is_idle ? 0 : width;
}

static void add_text_row(struct strbuf *out, const prog_cells *row, const long *widths, bool as_header,
			 int limit)
{
	size_t line = out->length;

	for (size_t column = 0; column < row->count; column++) {
		const struct prog_cell *cell = &row->items[column];

		if (!widths[column])
			continue;
		AUTO_FREE char *text = prog_cell_spell(cell, as_header);

		strbuf_add(out, out->length == line ? "" : cell->kind == CELL_NUMBER ? " " : "  ");
		size_t start = out->length;

		strbuf_add(out, text);
		if (cell != &vec_last(row))
			(cell->kind == CELL_NUMBER ? align_right : align_left)(out, start, widths[column]);
	}
	while (limit && align_width(out->text + line, out->length - line) > limit)
		strbuf_truncate(out, out->length - 1);
	strbuf_add_char(out, '\n');
}

static void add_text_table(struct strbuf *out, const struct prog_table_style *style, const prog_rows *rows)
{
	enum {
		OTHER_LINES = 4
	};
	size_t shown =
		style->lines ? MIN(rows->count, (size_t)MAX(style->lines - OTHER_LINES, 1)) : rows->count;

	if (!rows->count) {
		strbuf_add(out, "No BPF program to show.\n");
		return;
	}
	AUTO_FREE long *widths = NEW_ARRAY(long, rows->items[0].count);

	for (size_t column = 0; column < rows->items[0].count; column++)
		widths[column] = prog_rows_width(&(prog_rows){ rows->items, shown, 0 }, column);
	add_text_row(out, &rows->items[0], widths, true, style->width);
	for (size_t i = 0; i < shown; i++)
		add_text_row(out, &rows->items[i], widths, false, style->width);
	if (shown < rows->count)
		strbuf_format(out, "and %zu more\n", rows->count - shown);
	strbuf_add(out, "~ estimate   < below the noise   - not measured\n");
}

static double cost_of(const struct counts_row *row)
{
	return (double)row->values[PROG_TABLE_TIME].scaled + row->cost->hook_ns;
}

/* Totals go last. */
static int costliest_first(const void *left, const void *right)
{
	const struct counts_row *a = *(struct counts_row *const *)left,
				*b = *(struct counts_row *const *)right;

	return COMPARE(!a->owner.prog_id, !b->owner.prog_id) ?: COMPARE(cost_of(b), cost_of(a)) ?: COMPARE(a->order, b->order);
}

prog_rows prog_rows_of(const struct prog_table *table)
{
	AUTO_VEC VEC(const struct counts_row *) ranked = { 0 };
	prog_rows rows = { 0 };

	vec_for_each(row, &table->counts->rows)
		if (!(*row)->hidden)
			vec_push(&ranked, *row);
	vec_sort(&ranked, costliest_first);
	vec_for_each(row, &ranked)
		vec_push(&rows, prog_cells_of(table, *row));
	return rows;
}

void prog_table_add(const struct prog_table *table, struct strbuf *out)
{
	const struct prog_table_style *style = table->style;
	AUTO_VEC prog_rows rows = prog_rows_of(table);

	if (!style->json && !style->separator)
		add_text_table(out, style, &rows);
	if (style->separator && table->is_first && rows.count)
		add_csv_row(out, &rows.items[0], style->separator, true);
	vec_for_each(row, &rows) {
		if (style->json)
			add_json_row(out, row);
		else if (style->separator)
			add_csv_row(out, row, style->separator, false);
		vec_free(row);
	}
}

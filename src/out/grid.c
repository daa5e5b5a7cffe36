/* The rows of a grid: their order, the search and the selection. grid_draw.c shows them. */
#include "out/grid.h"

#include <curses.h>
#include <math.h>

#include "base/text.h"
#include "out/number.h"

void grid_clear(struct grid *grid)
{
	vec_for_each(column, &grid->columns)
		free(column->title);
	vec_free(&grid->columns);
	vec_free(&grid->rows);
	vec_free(&grid->shown);
}

void grid_free(struct grid *grid)
{
	grid_clear(grid);
	free(grid->search);
}

void grid_add_column(struct grid *grid, const char *title, enum grid_kind kind, size_t source)
{
	vec_push(&grid->columns, (struct grid_column){ mem_string(title), kind, .source = source });
}

void grid_fill(const struct grid *grid, size_t position, const struct grid_column *column,
	       struct grid_cell *cell)
{
	strbuf_truncate(&cell->text, 0);
	cell->value = NAN;
	cell->ink = INK_PLAIN;
	grid->fill(grid->owner, grid->rows.items[grid->shown.items[position]].item, column->source, cell);
}

void grid_cell_share(struct grid_cell *cell, double percent)
{
	number_add_fixed(&cell->text, percent, 2, NULL);
	strbuf_add_char(&cell->text, '%');
	cell->value = percent;
	cell->ink = ink_of_share(percent);
}

void grid_cell_count(struct grid_cell *cell, u64 count)
{
	number_add_whole(&cell->text, count, NULL);
	cell->value = (double)count;
}

static bool matches(const struct grid *grid, size_t position, struct grid_cell *cell)
{
	vec_for_each(column, &grid->columns) {
		if (!grid_is_text(column))
			continue;
		grid_fill(grid, position, column, cell);
		if (strcasestr(strbuf_text(&cell->text), grid->search))
			return true;
	}
	return false;
}

static void hide_others(struct grid *grid)
{
	struct grid_cell cell = { 0 };
	size_t kept = 0;

	for (size_t position = 0; position < grid->shown.count; position++)
		if (matches(grid, position, &cell))
			grid->shown.items[kept++] = grid->shown.items[position];
	grid->shown.count = kept;
	strbuf_free(&cell.text);
}

static int ordering_column(const struct grid *grid)
{
	for (size_t i = 0; i < grid->columns.count; i++)
		if (grid->columns.items[i].source == grid->sorted_by &&
		    grid->columns.items[i].kind != GRID_BAR)
			return (int)i;
	return -1;
}

int grid_sort_column(const struct grid *grid)
{
	return grid->is_sorted ? ordering_column(grid) : -1;
}

struct ranked {
	u32 row, group;
	double value;
	char *text; /* NULL for a number */
};

/* strverscmp() knows only decimal digits. */
static int compare_texts(const char *a, const char *b)
{
	if (text_after(a, "0x") && text_after(b, "0x"))
		return COMPARE(strlen(a), strlen(b)) ?: strcmp(a, b);
	return strverscmp(a, b);
}

static int compare_ranked(const void *left, const void *right, void *reversed)
{
	const struct ranked *a = left, *b = right;
	int order = a->text ? compare_texts(a->text, b->text) : COMPARE(b->value, a->value);

	if (a->group != b->group)
		return COMPARE(a->group, b->group);
	if (!a->text && isnan(a->value) != isnan(b->value))
		return isnan(a->value) ? 1 : -1;
	return (*(bool *)reversed ? -order : order) ?: COMPARE(a->row, b->row);
}

static void sort_by(struct grid *grid, const struct grid_column *column)
{
	AUTO_FREE struct ranked *ranked = NEW_ARRAY(struct ranked, grid->shown.count);
	struct grid_cell cell = { 0 };

	for (size_t i = 0; i < grid->shown.count; i++) {
		u32 row = grid->shown.items[i];

		grid_fill(grid, i, column, &cell);
		ranked[i] =
			(struct ranked){ row, grid->rows.items[row].group, cell.value,
					 grid_is_text(column) ? mem_string(strbuf_text(&cell.text)) : NULL };
	}
	qsort_r(ranked, grid->shown.count, sizeof(*ranked), compare_ranked, &grid->reversed);
	for (size_t i = 0; i < grid->shown.count; i++) {
		grid->shown.items[i] = ranked[i].row;
		free(ranked[i].text);
	}
	strbuf_free(&cell.text);
}

static u64 id_at(const struct grid *grid, size_t position)
{
	const struct grid_row *row = &grid->rows.items[grid->shown.items[position]];

	return grid->identify ? grid->identify(grid->owner, row->item) : row->id;
}

/* While the chosen row is away, the cursor keeps its place. */
static void find_choice(struct grid *grid)
{
	grid->cursor = grid->has_choice && grid->shown.count ? MIN(grid->cursor, grid->shown.count - 1) : 0;
	for (size_t i = 0; grid->has_choice && i < grid->shown.count; i++) {
		if (id_at(grid, i) == grid->chosen) {
			grid->cursor = i;
			return;
		}
	}
}

void grid_arrange(struct grid *grid)
{
	int sorted = grid_sort_column(grid);

	grid->shown.count = 0;
	for (u32 row = 0; row < grid->rows.count; row++)
		vec_push(&grid->shown, row);
	if (grid->search && !grid->is_listing)
		hide_others(grid);
	if (sorted >= 0)
		sort_by(grid, &grid->columns.items[sorted]);
	find_choice(grid);
}

const struct grid_row *grid_selected(const struct grid *grid)
{
	return grid->shown.count ? &grid->rows.items[grid->shown.items[grid->cursor]] : NULL;
}

static void select_row(struct grid *grid, size_t position)
{
	if (!grid->shown.count)
		return;
	grid->cursor = MIN(position, grid->shown.count - 1);
	grid->chosen = id_at(grid, grid->cursor);
	grid->has_choice = true;
}

void grid_choose(struct grid *grid, u64 id)
{
	grid->chosen = id;
	grid->has_choice = true;
	find_choice(grid);
}

/* Steps from the cursor, around the ends. */
static void go_to_match(struct grid *grid, size_t first_step, bool backwards)
{
	struct grid_cell cell = { 0 };
	size_t count = grid->shown.count;

	for (size_t step = first_step; grid->search && step < count; step++) {
		size_t position = (grid->cursor + (backwards ? count - step : step)) % count;

		if (matches(grid, position, &cell)) {
			select_row(grid, position);
			break;
		}
	}
	strbuf_free(&cell.text);
}

void grid_search(struct grid *grid, const char *text)
{
	free(grid->search);
	grid->search = *text ? mem_string(text) : NULL;
	if (grid->is_listing) {
		go_to_match(grid, 0, false);
		return;
	}
	grid->has_choice &= !*text;
	grid_arrange(grid);
}

static void sort_by_neighbour(struct grid *grid, int step)
{
	int count = (int)grid->columns.count, column = MAX(ordering_column(grid), 0);

	do
		column = (column + step + count) % count;
	while (grid->columns.items[column].kind == GRID_BAR);
	grid->is_sorted = true;
	grid->sorted_by = grid->columns.items[column].source;
	grid->reversed = false;
}

static bool sort_key_pressed(struct grid *grid, int key)
{
	if (grid->is_listing || !grid->columns.count || (key != '<' && key != '>' && key != 'r'))
		return false;
	if (key != 'r' || grid_sort_column(grid) < 0)
		sort_by_neighbour(grid, key == '>' ? 1 : key == '<' ? -1 : 0);
	grid->reversed ^= key == 'r';
	grid->has_choice = false;
	grid_arrange(grid);
	return true;
}

bool grid_key(struct grid *grid, int key)
{
	size_t page = MAX(grid->page - 1, 1);

	if (key == KEY_UP || key == 'k')
		select_row(grid, grid->cursor - MIN(grid->cursor, 1));
	else if (key == KEY_DOWN || key == 'j')
		select_row(grid, grid->cursor + 1);
	else if (key == KEY_PPAGE)
		select_row(grid, grid->cursor - MIN(grid->cursor, page));
	else if (key == KEY_NPAGE || key == ' ')
		select_row(grid, grid->cursor + page);
	else if (key == KEY_HOME || key == 'g')
		grid->cursor = grid->has_choice = false;
	else if (key == KEY_END || key == 'G')
		select_row(grid, SIZE_MAX);
	else if (key == KEY_LEFT || key == 'h')
		grid->scrolled -= MIN(grid->scrolled, 1);
	else if (key == KEY_RIGHT || key == 'l')
		grid->scrolled++;
	else if (key == 'n' || key == 'N')
		go_to_match(grid, 1, key == 'N');
	else
		return sort_key_pressed(grid, key);
	return true;
}

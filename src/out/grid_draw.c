/* Fits a grid's columns to the screen, and draws them. */
#include "out/grid.h"

enum {
	GAP = 2,
	BAR_WIDTH = 10,
	WIDE_SCREEN = 100,
	LEAST_TEXT_WIDTH = 12,
	LEAST_NAME_WIDTH = 28, /* of the column that says what a row is */
	MEASURED_ROWS = 100,   /* besides those on the screen, so that scrolling seldom moves a column */
};

struct placed {
	const struct grid_column *column;
	int width, least;
};

struct layout {
	VEC(struct placed) columns;
	int title_lines;
	bool has_more; /* columns past the right edge */
};

/* Line 0 is the upper one, and empty for a title of one line. The caller frees it. */
static char *title_line(const char *title, int line)
{
	const char *end = strchr(title, '\n');

	return line ? mem_string(end ? end + 1 : title) : mem_string_n(title, end ? end - title : 0);
}

/* Widths only grow. */
static void measure(struct grid *grid, struct grid_column *column, size_t first, size_t count)
{
	struct grid_cell cell = { 0 };

	for (int line = 0; line < 2; line++) {
		AUTO_FREE char *title = title_line(column->title, line);

		column->width = MAX(column->width, screen_width_of(title));
	}
	for (size_t position = first; position < MIN(first + count, grid->shown.count); position++) {
		grid_fill(grid, position, column, &cell);
		column->width = MAX(column->width, screen_width_of(strbuf_text(&cell.text)));
	}
	strbuf_free(&cell.text);
}

static int total_width(const struct layout *layout)
{
	int width = 1 - GAP;

	vec_for_each(placed, &layout->columns)
		width += GAP + placed->width;
	return width;
}

/* Takes from the texts that have most to spare, and then leaves out the columns that still do not fit. */
static void squeeze(const struct grid *grid, struct layout *layout, int room)
{
	for (int excess = total_width(layout) - room; excess > 0; excess--) {
		struct placed *widest = layout->columns.items;

		vec_for_each(placed, &layout->columns)
			if (placed->width - placed->least > widest->width - widest->least)
				widest = placed;
		if (widest->width <= widest->least)
			break;
		widest->width--;
	}
	while (layout->columns.count > grid->pinned + 1 && total_width(layout) > room) {
		struct placed *last = &vec_last(&layout->columns);

		layout->has_more = true;
		if (grid_is_text(last->column) &&
		    total_width(layout) - last->width + LEAST_TEXT_WIDTH <= room)
			break;
		if (grid->keeps_last && layout->columns.count > 2)
			last[-1] = *last;
		layout->columns.count--;
	}
}

static void lay_out(struct grid *grid, int room, struct layout *layout)
{
	size_t name = grid->pinned ? 0 : grid->columns.count - 1, skipped = 0;

	for (size_t i = 0; i < grid->columns.count; i++) {
		struct grid_column *column = &grid->columns.items[i];

		if (column->kind == GRID_BAR && room + 1 < WIDE_SCREEN)
			continue;
		if (i >= grid->pinned && i + 1 < grid->columns.count && skipped < grid->scrolled) {
			skipped++;
			continue;
		}
		if (!column->width)
			measure(grid, column, 0, MEASURED_ROWS);
		measure(grid, column, grid->top, grid->page);
		int width = column->kind == GRID_BAR ? BAR_WIDTH : MIN(column->width, room);
		int least = !grid_is_text(column) ? width : i == name ? LEAST_NAME_WIDTH : LEAST_TEXT_WIDTH;

		vec_push(&layout->columns, (struct placed){ column, width, MIN(width, least) });
	}
	grid->scrolled = skipped;
	squeeze(grid, layout, room);
}

static enum fit fit_of(const struct grid_column *column)
{
	return column->kind == GRID_NUMBER ? FIT_RIGHT : column->kind == GRID_PATH ? FIT_PATH : FIT_LEFT;
}

static void draw_titles(const struct grid *grid, const struct layout *layout, struct pen pen, int line)
{
	int sorted = grid_sort_column(grid), end = pen.end;

	pen_cell(&pen, INK_TITLES, grid->scrolled && line ? screen_glyph("◂", "<") : "", 1, FIT_LEFT);
	vec_for_each(placed, &layout->columns) {
		AUTO_FREE char *title = title_line(placed->column->title, line);
		bool is_sorted = placed->column - grid->columns.items == sorted;
		bool falls = (placed->column->kind == GRID_NUMBER) != grid->reversed;
		enum ink ink = is_sorted ? INK_SORTED : INK_TITLES;

		pen_cell(&pen, ink, title, placed->width, fit_of(placed->column));
		pen_cell(&pen, ink,
			 !is_sorted || !line ? ""
			 : falls	     ? screen_glyph("▾", "v")
					     : screen_glyph("▴", "^"),
			 1, FIT_LEFT);
		pen_pad(&pen, INK_TITLES, pen.column + GAP - 1);
	}
	pen_pad(&pen, INK_TITLES, end);
	if (layout->has_more && line && end)
		pen_write(&(struct pen){ pen.line, end - 1, end }, INK_SORTED, screen_glyph("▸", ">"));
}

static void draw_row(const struct grid *grid, const struct layout *layout, struct pen pen, size_t position)
{
	bool is_selected = position == grid->cursor;
	enum ink ground = is_selected ? INK_SELECTED : INK_PLAIN;
	struct grid_cell cell = { 0 };

	pen_pad(&pen, ground, 1);
	vec_for_each(placed, &layout->columns) {
		enum grid_kind kind = placed->column->kind;

		grid_fill(grid, position, placed->column, &cell);
		if (kind == GRID_BAR) {
			strbuf_truncate(&cell.text, 0);
			screen_add_bar(&cell.text, cell.value > 0 ? cell.value / 100 : 0, BAR_WIDTH);
			cell.ink = cell.ink ?: INK_FAINT;
		}
		if (kind == GRID_TEXT && grid->is_listing && grid->search &&
		    strcasestr(strbuf_text(&cell.text), grid->search))
			cell.ink = INK_MATCH;
		pen_cell(&pen, is_selected ? ground : cell.ink, strbuf_text(&cell.text), placed->width,
			 fit_of(placed->column));
		pen_pad(&pen, ground, pen.column + GAP);
	}
	pen_pad(&pen, ground, pen.end);
	strbuf_free(&cell.text);
}

static void scroll_to_cursor(struct grid *grid)
{
	size_t page = MAX(grid->page, 1);

	/* A listing is read around its cursor, so a jump lands in the middle. */
	if (grid->is_listing && (grid->cursor + 1 < grid->top || grid->cursor > grid->top + page))
		grid->top = grid->cursor - MIN(grid->cursor, page / 2);
	grid->top = MIN(MIN(grid->top, grid->cursor), grid->shown.count - MIN(grid->shown.count, page));
	if (grid->cursor >= grid->top + page)
		grid->top = grid->cursor - page + 1;
}

void grid_draw(struct grid *grid, struct area area)
{
	struct layout layout = { 0 };

	vec_for_each(column, &grid->columns)
		layout.title_lines =
			MAX(layout.title_lines, strchr(column->title, '\n') ? 2 : !!*column->title);
	layout.title_lines = MIN(layout.title_lines, MAX(area.height - 1, 0));
	grid->page = area.height - layout.title_lines;
	scroll_to_cursor(grid);
	if (grid->columns.count)
		lay_out(grid, area.width - 1, &layout);
	for (int line = 2 - layout.title_lines; line < 2; line++)
		draw_titles(grid, &layout, area_take_top(&area), line);
	for (size_t position = grid->top; position < grid->shown.count && area.height; position++)
		draw_row(grid, &layout, area_take_top(&area), position);
	if (!grid->shown.count)
		screen_paragraph(area, grid->rows.count ? "Nothing matches the search. Esc ends it." : grid->empty ?: "");
	vec_free(&layout.columns);
}

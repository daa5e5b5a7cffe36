/* The table of `tally progs`, live. Enter finds a program among the functions. */
#include <math.h>

#include "base/text.h"
#include "out/prog_cells.h"
#include "out/view.h"

struct programs {
	struct view view;
	struct prog_survey survey;
	prog_rows rows;
};

static const struct prog_cell *cell_named(const prog_cells *row, const char *key)
{
	const struct prog_cell *cell = row->items;

	while (!text_equal(cell->key, key))
		cell++;
	return cell;
}

static void fill(void *owner, u32 item, size_t source, struct grid_cell *cell)
{
	const struct prog_cell *field = &((struct programs *)owner)->rows.items[item].items[source];
	AUTO_FREE char *text = prog_cell_spell(field, false);

	strbuf_add(&cell->text, text);
	cell->value = field->number;
	if (text_equal(text, NO_VALUE))
		cell->ink = INK_FAINT;
	else if (text_ends_with(field->key, "pcnt-cpu"))
		cell->ink = ink_of_share(field->number);
}

static void add_column(struct programs *self, const struct prog_cell *cell)
{
	size_t source = cell - self->rows.items[0].items;
	AUTO_FREE char *title = prog_rows_width(&self->rows, source) ? prog_cell_spell(cell, true) : NULL;

	if (title)
		grid_add_column(&self->view.grid, title, cell->kind == CELL_NUMBER ? GRID_NUMBER : GRID_TEXT,
				source);
}

static void load(struct view *view)
{
	static const struct prog_table_style style = { 0 };
	struct programs *self = (struct programs *)view;
	const struct counts *counts = view->browser->counted[WATCH_PROGRAMS].counts;

	prog_survey_update(&self->survey, counts);
	self->rows = prog_rows_of(
		&(struct prog_table){ .style = &style, .counts = counts, .survey = &self->survey });
	if (!self->rows.count)
		return;
	const struct prog_cell *name = cell_named(&self->rows.items[0], "prog");

	if (!view->grid.is_sorted)
		view->grid.sorted_by =
			cell_named(&self->rows.items[0], "pcnt-cpu") - self->rows.items[0].items;
	add_column(self, name);
	vec_for_each(cell, &self->rows.items[0])
		if (cell != name)
			add_column(self, cell);
	for (u32 i = 0; i < self->rows.count; i++) {
		double id = cell_named(&self->rows.items[i], "prog-id")->number;

		/* The total has no id, and stays last. */
		vec_push(&view->grid.rows, (struct grid_row){ isnan(id) ? 0 : (u64)id, i, isnan(id) });
	}
}

static void unload(struct view *view)
{
	struct programs *self = (struct programs *)view;

	vec_for_each(row, &self->rows)
		vec_free(row);
	vec_free(&self->rows);
}

static bool on_key(struct view *view, int key)
{
	const struct grid_row *chosen = grid_selected(&view->grid);

	if (!chosen || key != '\n')
		return false;
	const prog_cells *row = &((struct programs *)view)->rows.items[chosen->item];

	browser_push(view->browser,
		     view_functions_of_program(view->browser, chosen->id, cell_named(row, "prog")->text));
	return true;
}

static void on_close(struct view *view)
{
	prog_survey_free(&((struct programs *)view)->survey);
}

static const struct view_ops ops = {
	.shows = WATCH_PROGRAMS,
	.hints = "Enter:its samples,<>:sort",
	.load = load,
	.unload = unload,
	.key = on_key,
	.close = on_close,
};

struct view *view_programs_new(struct browser *browser)
{
	struct programs *self = view_new(sizeof(*self), &ops, browser, NULL, NULL);

	self->view.grid.fill = fill;
	self->view.grid.pinned = 1;
	self->view.grid.empty = "No BPF program to show. tally's own are left out.";
	return &self->view;
}

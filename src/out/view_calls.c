/* One function between its callers and its callees. Enter moves to one of them. */
#include "model/neighbours.h"
#include "out/number.h"
#include "out/view.h"

enum group {
	GROUP_CALLERS,
	GROUP_FUNCTION,
	GROUP_CALLEES,
};

enum source {
	SOURCE_ROLE,
	SOURCE_PART,
	SOURCE_SHARE,
	SOURCE_SAMPLES,
	SOURCE_FILE,
	SOURCE_NAME,
};

struct line {
	const char *role;
	struct neighbour neighbour;
	bool is_own; /* the function itself, or its time without callees */
};

struct calls {
	struct view view;
	struct scope row;
	u64 function;
	bool is_placed; /* the cursor has been put on the function */
	struct amount total;
	VEC(struct line) lines;
};

static void fill_name(const struct profile *profile, const struct line *line, struct grid_cell *cell)
{
	u32 frame = line->neighbour.frame;

	if (frame >= FOREST_UNFINISHED) {
		strbuf_add(&cell->text, frame == FOREST_ROOT ? "[start of the stack]" : "[unfinished]");
		cell->ink = INK_FAINT;
		return;
	}
	profile_frame_name(profile, frame, &cell->text);
	cell->ink = line->is_own ? INK_STRONG : view_ink_of_frame(profile, frame);
}

static void fill(void *owner, u32 item, size_t source, struct grid_cell *cell)
{
	const struct calls *self = owner;
	const struct profile *profile = &self->view.part;
	const struct profile_event *event = &profile->events.items[self->view.browser->event];
	const struct line *line = &self->lines.items[item];
	const struct neighbour *neighbour = &line->neighbour;

	if (source == SOURCE_ROLE) {
		strbuf_add(&cell->text, line->role);
		cell->ink = line->is_own ? INK_STRONG : INK_FAINT;
	} else if (source == SOURCE_PART) {
		grid_cell_share(cell, number_percent(neighbour->amount.period, self->total.period));
	} else if (source == SOURCE_SHARE) {
		grid_cell_share(cell, number_percent(neighbour->amount.period, event->period));
	} else if (source == SOURCE_SAMPLES) {
		grid_cell_count(cell, neighbour->amount.samples);
	} else if (source == SOURCE_NAME) {
		fill_name(profile, line, cell);
	} else if (neighbour->frame < FOREST_UNFINISHED) {
		strbuf_add(&cell->text,
			   profile_file_name(profile, profile->frames.items[neighbour->frame].file));
	}
}

static void add_line(struct calls *self, enum group group, struct line line)
{
	u32 frame = line.neighbour.frame;
	u64 id = frame < FOREST_UNFINISHED ? function_lasting_id(&self->view.part, frame) : frame;

	vec_push(&self->view.grid.rows, (struct grid_row){ id + hash_bytes(line.role, strlen(line.role)),
							   self->lines.count, group });
	vec_push(&self->lines, line);
}

static void add_columns(struct grid *grid, const struct profile_event *event)
{
	grid_add_column(grid, "Role", GRID_TEXT, SOURCE_ROLE);
	grid_add_column(grid, "Of this", GRID_NUMBER, SOURCE_PART);
	grid_add_column(grid, "", GRID_BAR, SOURCE_PART);
	grid_add_column(grid, "Of all", GRID_NUMBER, SOURCE_SHARE);
	if (!event->uncounted)
		grid_add_column(grid, "Samples", GRID_NUMBER, SOURCE_SAMPLES);
	grid_add_column(grid, "Shared Object", GRID_TEXT, SOURCE_FILE);
	grid_add_column(grid, "Function", GRID_TEXT, SOURCE_NAME);
}

static void load(struct view *view)
{
	struct calls *self = (struct calls *)view;
	AUTO_VALUE(scope_part_free) struct profile part = { 0 };
	AUTO_VALUE(neighbours_free) struct neighbours found = { 0 };

	scope_apply(&self->row, 0, &view->part, &part);
	neighbours_find(&found, &part, view->browser->event, self->function);
	if (!found.callers.count)
		return;
	self->total = found.total;
	add_columns(&view->grid, &part.events.items[view->browser->event]);
	vec_for_each(caller, &found.callers)
		add_line(self, GROUP_CALLERS, (struct line){ "caller", *caller, false });
	add_line(self, GROUP_FUNCTION, (struct line){ "function", { found.frame, found.total }, true });
	if (!MOVE_LEAVING(self->is_placed, true))
		grid_choose(&view->grid, vec_last(&view->grid.rows).id);
	add_line(self, GROUP_CALLEES, (struct line){ "self", { found.frame, found.self }, true });
	vec_for_each(callee, &found.callees)
		add_line(self, GROUP_CALLEES, (struct line){ "callee", *callee, false });
}

static void unload(struct view *view)
{
	vec_free(&((struct calls *)view)->lines);
}

static bool on_key(struct view *view, int key)
{
	const struct calls *self = (struct calls *)view;
	const struct grid_row *row = grid_selected(&view->grid);
	const struct line *line = row ? &self->lines.items[row->item] : NULL;

	if (!line || line->neighbour.frame >= FOREST_UNFINISHED || (key != 'a' && key != '\n'))
		return false;
	browser_push(view->browser, key == 'a' || line->is_own
					    ? view_code_new(view, line->neighbour.frame)
					    : view_calls_new(view, &self->row, line->neighbour.frame));
	return true;
}

static void on_close(struct view *view)
{
	scope_free(&((struct calls *)view)->row);
}

static const struct view_ops ops = {
	.shows = WATCH_SAMPLES,
	.hints = "Enter:follow,a:annotate",
	.load = load,
	.unload = unload,
	.key = on_key,
	.close = on_close,
};

struct view *view_calls_new(const struct view *from, const struct scope *row, u32 frame)
{
	AUTO_STRBUF struct strbuf title = { 0 };

	profile_frame_name(&from->part, frame, &title);
	for (size_t i = 0; from->ops != &ops && i < row->terms.count; i++)
		strbuf_format(&title, "%s%s", i ? " " : " in ", row->terms.items[i].text);
	struct calls *self = view_new(sizeof(*self), &ops, from->browser, strbuf_text(&title), &from->scope);

	scope_copy(&self->row, row);
	self->function = function_lasting_id(&from->part, frame);
	self->view.grid.fill = fill;
	self->view.grid.keeps_last = true;
	self->view.grid.sorted_by = SOURCE_PART;
	self->view.grid.empty = "No stack passes through this function now.";
	return &self->view;
}

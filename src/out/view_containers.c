/* The table of `stat --per-cgroup`, live. Enter shows a cgroup's functions. */
#include <math.h>

#include "out/stat_columns.h"
#include "out/view.h"

#define SOURCE_NAME SIZE_MAX

struct containers {
	struct view view;
	struct metrics metrics;
	bool has_metrics;
	struct stat_page page;
	stat_columns columns;
};

static const struct stat_style style = { .per_cgroup = true, .separator = "," };

static char *title_of(const struct counts_row *row)
{
	return cgroup_title(row->owner.cgroup, row->owner.container);
}

/* Text rounds and shortens a figure, so its value is taken from the form for machines. */
static void fill(void *owner, u32 item, size_t source, struct grid_cell *cell)
{
	const struct containers *self = owner;
	const struct counts_row *row = self->page.counts->rows.items[item];

	if (source == SOURCE_NAME) {
		AUTO_FREE char *title = title_of(row);

		strbuf_add(&cell->text, title);
		cell->ink = row->owner.container ? INK_STRONG : INK_PLAIN;
		return;
	}
	const struct stat_column *column = &self->columns.items[source];
	AUTO_STRBUF struct strbuf exact = { 0 };
	struct stat_page page = self->page;

	page.out = &cell->text;
	if (!column->add_cell(&page, column, row))
		strbuf_add(&cell->text, NO_VALUE);
	page.out = &exact;
	page.format = &stat_csv_format;
	if (column->add_cell(&page, column, row))
		cell->value = strtod(strbuf_text(&exact), NULL);
	if (!(cell->value > 0))
		cell->ink = INK_FAINT;
	else if (text_equal(column->key, "throttled-ns"))
		cell->ink = INK_HOT;
}

/* On a narrow screen, how much CPU a cgroup has and whether that is enough must not be scrolled to. */
static bool comes_first(const struct containers *self, const struct stat_column *column)
{
	const struct event *event = &self->page.counts->events->events.items[column->event];

	return column->metric ? event_is_clock(event) : column >= &vec_last(&self->columns) - 3;
}

static void add_columns(struct containers *self, bool first)
{
	vec_for_each(column, &self->columns)
		if (!column->is_idle && comes_first(self, column) == first)
			grid_add_column(&self->view.grid, column->title, GRID_NUMBER,
					column - self->columns.items);
}

static void load(struct view *view)
{
	struct containers *self = (struct containers *)view;
	const struct counts *counts = view->browser->counted[WATCH_CGROUPS].counts;
	struct grid *grid = &view->grid;

	if (!MOVE_LEAVING(self->has_metrics, true)) {
		AUTO(error_free) struct error *err = metrics_add(&self->metrics, counts->events, NULL);

		if (err)
			browser_notice(view->browser, "%s", err->message);
	}
	self->page = (struct stat_page){
		.style = &style, .format = &stat_text_format, .metrics = &self->metrics, .counts = counts
	};
	self->columns = stat_columns_new(&self->page);
	grid_add_column(grid, "Container or cgroup", GRID_PATH, SOURCE_NAME);
	add_columns(self, true);
	add_columns(self, false);
	if (!MOVE_LEAVING(grid->is_sorted, true))
		grid->sorted_by = grid->columns.items[1].source;
	for (u32 i = 0; i < counts->rows.count; i++) {
		const struct counts_row *row = counts->rows.items[i];

		if (!row->hidden)
			vec_push(&grid->rows,
				 (struct grid_row){ hash_bytes(row->owner.cgroup, strlen(row->owner.cgroup)),
						    .item = i });
	}
}

static void unload(struct view *view)
{
	stat_columns_free(&((struct containers *)view)->columns);
}

static bool on_key(struct view *view, int key)
{
	const struct grid_row *chosen = grid_selected(&view->grid);
	struct browser *browser = view->browser;

	if (!chosen || (key != '\n' && key != 'f'))
		return false;
	const struct counts_row *row = ((struct containers *)view)->page.counts->rows.items[chosen->item];
	AUTO_FREE char *path = mem_format("/%s", row->owner.cgroup + (*row->owner.cgroup == '/'));
	AUTO_FREE char *title = title_of(row);
	AUTO_VALUE(scope_free) struct scope scope = { 0 };

	if (browser->plan.live->counts_subtrees)
		scope.cgroup = MOVE(path);
	else
		scope_add_term(&scope, "cgroup", path);
	browser_push(browser, key == 'f' ? view_flame_new(browser, title, &scope)
					 : view_functions_new(browser, title, &scope, NULL));
	return true;
}

static void on_close(struct view *view)
{
	metrics_free(&((struct containers *)view)->metrics);
}

static const struct view_ops ops = {
	.shows = WATCH_CGROUPS,
	.hints = "Enter:functions,f:flame,<>:sort",
	.load = load,
	.unload = unload,
	.key = on_key,
	.close = on_close,
};

struct view *view_containers_new(struct browser *browser)
{
	struct containers *self = view_new(sizeof(*self), &ops, browser, NULL, NULL);

	self->view.grid.fill = fill;
	self->view.grid.pinned = 1;
	self->view.grid.empty = "No cgroup has run.";
	return &self->view;
}

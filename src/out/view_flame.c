/* The flame graph, with its root at the top. Only boxes of at least one column are laid out. */
#include <curses.h>

#include "model/flame.h"
#include "out/terminal.h"
#include "out/view.h"

/* Nodes are in depth-first order, so those under one are a range. */
struct extent {
	u32 end;
	u64 self, total;
};

struct box {
	u32 node;
	int depth, left, right;
};

struct flames {
	struct view view;
	/* As the names from the root on, which outlast a refresh. */
	strvec zoom_path, chosen_path;
	int first_depth, width;

	struct flame flame;
	struct extent *extents;
	bool *matches; /* by name; NULL without a search */
	u64 matched;
	u32 zoom, chosen;
	VEC(struct box) boxes; /* in the order of their nodes */
};

static const struct flame_name *name_of(const struct flames *self, u32 node)
{
	return &self->flame.names.items[self->flame.nodes.items[node].name];
}

static const char *text_of(const struct flames *self, u32 node)
{
	return node ? flame_text(&self->flame, name_of(self, node)->text) : "all";
}

static u32 parent_of(const struct flames *self, u32 node)
{
	return node ? self->flame.nodes.items[node].parent : 0;
}

/* The innermost name comes first. */
static void note_path(const struct flames *self, u32 node, strvec *path)
{
	strvec_free(path);
	for (; node; node = parent_of(self, node))
		vec_push(path, mem_string(text_of(self, node)));
}

/* As far as it leads. */
static u32 follow_path(const struct flames *self, const strvec *path)
{
	u32 node = 0;

	for (size_t step = path->count; step-- > 0;) {
		u32 child = node + 1, end = self->extents[node].end;

		while (child < end && strcmp(text_of(self, child), path->items[step]) != 0)
			child = self->extents[child].end;
		if (child == end)
			break;
		node = child;
	}
	return node;
}

static void choose(struct flames *self, u32 node)
{
	note_path(self, self->chosen = node, &self->chosen_path);
}

static void zoom(struct flames *self, u32 node)
{
	note_path(self, self->zoom = node, &self->zoom_path);
}

static bool is_match(const struct flames *self, u32 node)
{
	return self->matches && self->matches[self->flame.nodes.items[node].name];
}

static void search(struct view *view, const char *text)
{
	struct flames *self = (struct flames *)view;
	const struct flame *flame = &self->flame;

	free(self->matches);
	self->matches = *text ? NEW_ARRAY(bool, flame->names.count) : NULL;
	self->matched = 0;
	for (size_t i = 0; self->matches && i < flame->names.count; i++)
		self->matches[i] = strcasestr(flame_text(flame, flame->names.items[i].text), text);
	for (u32 node = 0; node < flame->nodes.count;
	     node = is_match(self, node) ? self->extents[node].end : node + 1)
		self->matched += is_match(self, node) ? self->extents[node].total : 0;
}

static void load(struct view *view)
{
	struct flames *self = (struct flames *)view;
	struct flame *flame = &self->flame;

	scope_part_own_rows(&view->part);
	filter_rows_by_leaf(&view->browser->plan.style->filter, &view->part);
	if (view->browser->plan.style->relative)
		scope_part_rebase(&view->part);
	*flame = (struct flame){ .naming = FLAME_BY_NAME };
	flame_add(flame, &view->part, view->browser->event, 0);
	flame_sort(flame);
	self->extents = NEW_ARRAY(struct extent, flame->nodes.count);
	vec_for_each(row, &flame->rows)
		self->extents[row->node].self += row->period;
	for (u32 node = flame->nodes.count; node-- > 0;) {
		struct extent *extent = &self->extents[node], *parent = &self->extents[parent_of(self, node)];

		extent->total += extent->self;
		extent->end = MAX(extent->end, node + 1);
		parent->total += node ? extent->total : 0;
		parent->end = MAX(parent->end, extent->end);
	}
	self->zoom = follow_path(self, &self->zoom_path);
	self->chosen = follow_path(self, &self->chosen_path);
	search(view, view->grid.search ?: "");
}

static void unload(struct view *view)
{
	struct flames *self = (struct flames *)view;

	flame_free(&self->flame);
	free(MOVE(self->extents));
	free(MOVE(self->matches));
	vec_free(&self->boxes);
}

static int column_of(const struct flames *self, u64 period)
{
	return (int)((double)period / (double)MAX(self->extents[self->zoom].total, 1) * self->width + 0.5);
}

/* A box whose children are being laid out. */
struct open_box {
	u32 end;
	u64 next; /* where the next child starts, as a period */
};

/* The zoomed node's callers take the whole width, as it does. */
static void lay_out(struct flames *self)
{
	AUTO_VEC VEC(struct open_box) open = { 0 };

	self->boxes.count = 0;
	vec_push(&open, (struct open_box){ .end = UINT32_MAX });
	for (u32 node = 0; node < self->extents[self->zoom].end;) {
		const struct extent *extent = &self->extents[node];

		while (vec_last(&open).end <= node)
			open.count--;
		u64 start = vec_last(&open).next;
		struct box box = { node, (int)open.count - 1, 0, extent->end > self->zoom ? self->width : 0 };

		if (node > self->zoom) {
			box.left = column_of(self, start);
			box.right = column_of(self, vec_last(&open).next += extent->total);
		}
		if (box.right == box.left) {
			node = extent->end;
			continue;
		}
		vec_push(&self->boxes, box);
		vec_push(&open, (struct open_box){ extent->end, start });
		node++;
	}
}

/* The chosen node's, or that of its nearest caller with one. */
static const struct box *chosen_box(const struct flames *self)
{
	const struct box *found = self->boxes.items;

	vec_for_each(box, &self->boxes)
		if (box->node <= self->chosen && self->chosen < self->extents[box->node].end)
			found = box;
	return found;
}

static enum ink ink_of(const struct flames *self, u32 node)
{
	static const enum ink firsts[] = {
		[FLAME_USER] = INK_BOX_USER, [FLAME_KERNEL] = INK_BOX_KERNEL, [FLAME_JIT] = INK_BOX_JIT
	};
	const char *text = text_of(self, node);
	enum flame_kind kind = name_of(self, node)->kind;

	if (is_match(self, node))
		return INK_MATCH;
	return kind == FLAME_HEADING ? INK_BOX_HEADING
				     : firsts[kind] + hash_bytes(text, strlen(text)) % INK_SHADES;
}

static void draw_details(const struct flames *self, u32 node, struct pen pen)
{
	double scale = 100.0 / (double)MAX(self->view.part.events.items[self->view.browser->event].period, 1);

	if (self->matches)
		pen_format(&pen, INK_MATCH, " %.2f%% match ", scale * (double)self->matched);
	pen_format(&pen, INK_STRONG, " %.2f%%", scale * (double)self->extents[node].total);
	pen_format(&pen, INK_FAINT, " (self %.2f%%)  ", scale * (double)self->extents[node].self);
	pen_write(&pen, INK_STRONG, text_of(self, node));
	pen_format(&pen, INK_FAINT, "  %s", flame_text(&self->flame, name_of(self, node)->file));
}

static void draw(struct view *view, struct area area)
{
	struct flames *self = (struct flames *)view;

	if (!self->extents[0].total) {
		screen_paragraph(area, "No samples.");
		return;
	}
	self->width = area.width;
	lay_out(self);
	const struct box *chosen = chosen_box(self);

	if (area.height > 1)
		draw_details(self, chosen->node, area_take_bottom(&area));
	/* What the chosen box calls stays in sight. */
	self->first_depth = MAX(MIN(self->first_depth, chosen->depth), chosen->depth - area.height * 2 / 3);
	vec_for_each(box, &self->boxes) {
		struct pen pen = { area.top + box->depth - self->first_depth, box->left, box->right };
		enum ink ink = box == chosen ? INK_BOX_SELECTED : ink_of(self, box->node);

		if (pen.line < area.top || pen.line >= area.top + area.height)
			continue;
		pen_write(&pen, ink, screen_glyph("▏", "|"));
		pen_cell(&pen, ink, pen.end - pen.column > 1 ? text_of(self, box->node) : "", pen.end,
			 FIT_LEFT);
	}
}

static u32 widest_child(const struct flames *self, const struct box *parent)
{
	u32 widest = 0;

	vec_for_each(box, &self->boxes)
		if (box->node && parent_of(self, box->node) == parent->node &&
		    (!widest || self->extents[box->node].total > self->extents[widest].total))
			widest = box->node;
	return widest ?: parent->node;
}

static u32 box_beside(const struct flames *self, const struct box *from, int step)
{
	for (ssize_t at = from - self->boxes.items + step; at >= 0 && at < (ssize_t)self->boxes.count;
	     at += step)
		if (self->boxes.items[at].depth == from->depth)
			return self->boxes.items[at].node;
	return from->node;
}

/* One that is too narrow to be seen is zoomed in on. */
static void go_to_match(struct flames *self, bool backwards)
{
	size_t count = self->flame.nodes.count;

	for (size_t step = 1; step <= count; step++) {
		u32 node = (self->chosen + (backwards ? count - step : step)) % count;

		if (!is_match(self, node))
			continue;
		choose(self, node);
		zoom(self, 0);
		for (lay_out(self); chosen_box(self)->node != node; lay_out(self))
			zoom(self, chosen_box(self)->node == self->zoom ? node : chosen_box(self)->node);
		return;
	}
}

static bool on_key(struct view *view, int key)
{
	struct flames *self = (struct flames *)view;

	self->width = MAX(self->width, 1);
	lay_out(self);
	const struct box *box = chosen_box(self);

	if (key == KEY_UP || key == 'k') {
		choose(self, parent_of(self, box->node));
	} else if (key == KEY_DOWN || key == 'j') {
		choose(self, widest_child(self, box));
	} else if (key == KEY_LEFT || key == 'h' || key == KEY_RIGHT || key == 'l') {
		choose(self, box_beside(self, box, key == KEY_LEFT || key == 'h' ? -1 : 1));
	} else if (key == KEY_HOME || key == 'g') {
		choose(self, 0);
	} else if (key == '\n') {
		zoom(self, box->node);
	} else if (key == TERMINAL_ESCAPE && self->zoom && !self->matches) {
		zoom(self, 0);
	} else if (key == 'n' || key == 'N') {
		go_to_match(self, key == 'N');
	} else {
		return false;
	}
	return true;
}

static void on_close(struct view *view)
{
	strvec_free(&((struct flames *)view)->zoom_path);
	strvec_free(&((struct flames *)view)->chosen_path);
}

static const struct view_ops ops = {
	.shows = WATCH_SAMPLES,
	.hints = "arrows:move,Enter:zoom,Esc:zoom out",
	.load = load,
	.unload = unload,
	.draw = draw,
	.search = search,
	.key = on_key,
	.close = on_close,
};

struct view *view_flame_new(struct browser *browser, const char *title, const struct scope *scope)
{
	return view_new(sizeof(struct flames), &ops, browser, title, scope);
}

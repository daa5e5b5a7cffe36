/* One function's instructions and source lines. Its code is read once, and its samples at each refresh. */
#include <curses.h>

#include "base/text.h"
#include "model/neighbours.h"
#include "out/number.h"
#include "out/view.h"

enum source {
	SOURCE_SHARE,
	SOURCE_SAMPLES,
	SOURCE_PERIOD,
	SOURCE_IPC,
	SOURCE_CYCLES,
	SOURCE_ADDRESS,
	SOURCE_CODE,
};

struct code_view {
	struct view view;
	u64 id;	  /* of the function, in the sampled profile */
	u64 file; /* see file_id() */
	bool is_kernel;
	struct annotation function;
	bool is_read;
	struct annotation_style style;
	struct profile sampled;
	struct listing listing;
};

/* A row's item and id: an instruction, or the source line before it. */
static u32 item_of(size_t instruction, bool is_source)
{
	return instruction << 1 | !is_source;
}

static const struct instruction *selected(const struct code_view *self)
{
	const struct grid_row *row = grid_selected(&self->view.grid);

	return row && row->item & 1 ? &self->function.instructions.items[row->item >> 1] : NULL;
}

/* The line from the selected jump to its target, or else the way that this one goes. */
static const char *arrow_at(const struct code_view *self, u32 item)
{
	const struct annotation *function = &self->function;
	const struct instruction *jump = selected(self);
	ssize_t target = jump ? annotation_jump_target(function, jump) : -1;

	if (target >= 0) {
		u32 from = item_of(jump - function->instructions.items, false), to = item_of(target, false);

		if (item == to)
			return to < from ? screen_glyph("┌▸", "+>") : screen_glyph("└▸", "+>");
		if (item == from)
			return to < from ? screen_glyph("└─", "+-") : screen_glyph("┌─", "+-");
		if (item > MIN(from, to) && item < MAX(from, to))
			return screen_glyph("│ ", "| ");
	}
	target = item & 1 ? annotation_jump_target(function, &function->instructions.items[item >> 1]) : -1;
	return target < 0 ? "  " : target <= item >> 1 ? screen_glyph(" ↑", " ^") : screen_glyph(" ↓", " v");
}

static void fill_code(const struct code_view *self, u32 item, struct grid_cell *cell)
{
	const struct annotation *function = &self->function;
	const struct instruction *instruction = &function->instructions.items[item >> 1];

	strbuf_format(&cell->text, "%s ", arrow_at(self, item));
	if (item & 1) {
		annotation_text_add_code(function, instruction, self->style.raw, &cell->text);
		return;
	}
	const struct annotated_line *line = &function->lines.items[instruction->line - 1];
	const char *path = annotation_text(function, line->path),
		   *text = annotation_text(function, line->text);

	annotation_text_add_source(text + strspn(text, " \t"), &cell->text);
	strbuf_format(&cell->text, "%s%s:%u", *text ? "  // " : "",
		      self->style.full_paths ? path : basename(path), line->number);
	cell->ink = INK_SOURCE;
}

static void fill_figure(const struct code_view *self, size_t index, size_t source, struct grid_cell *cell)
{
	const struct annotation *function = &self->function;
	const struct weight *weight = annotation_weights(function, index);
	bool is_hit = weight->samples || weight->period;

	if (source == SOURCE_ADDRESS) {
		number_add_hex(&cell->text, function->instructions.items[index].address, 0);
		cell->ink = INK_FAINT;
	} else if (source == SOURCE_IPC && function->timings[index].within.cycles) {
		number_add_fixed(&cell->text, timing_ipc(&function->timings[index].within), 2, NULL);
	} else if (source == SOURCE_CYCLES && function->timings[index].ending.cycles) {
		number_add_fixed(&cell->text, timing_mean_cycles(&function->timings[index].ending), 1, NULL);
	} else if (source == SOURCE_SHARE && is_hit) {
		grid_cell_share(cell, listing_share(&self->listing, function, weight, 0, self->style.shares));
	} else if ((source == SOURCE_SAMPLES || source == SOURCE_PERIOD) && is_hit) {
		grid_cell_count(cell, source == SOURCE_SAMPLES ? weight->samples : weight->period);
	}
}

static void fill(void *owner, u32 item, size_t source, struct grid_cell *cell)
{
	if (source == SOURCE_CODE)
		fill_code(owner, item, cell);
	else if (item & 1)
		fill_figure(owner, item >> 1, source, cell);
}

/* Goes down the instructions in order of heat, from the selected one or from the top. */
static void choose_hot(struct code_view *self, bool from_top)
{
	const struct annotation *function = &self->function;
	const struct instruction *now = from_top ? NULL : selected(self);
	size_t at = now ? now - function->instructions.items : 0;
	u64 limit = now ? annotation_weights(function, at)->period : 0, best = 0, hottest = 0;
	size_t next = 0, first = 0;

	for (size_t i = 0; i < function->instructions.count; i++) {
		u64 period = annotation_weights(function, i)->period;

		if (period > hottest) {
			hottest = period;
			first = i;
		}
		if (period > best && (period < limit || (period == limit && i > at))) {
			best = period;
			next = i;
		}
	}
	grid_choose(&self->view.grid, item_of(best ? next : first, false));
}

static void read_code(struct code_view *self, u32 frame)
{
	struct browser *browser = self->view.browser;
	AUTO(annotator_free) struct annotator *annotator = NULL;
	AUTO(error_free)
	struct error *err = annotator_new(&self->sampled, browser->plan.annotator, &annotator);

	self->is_read = true;
	self->function.frame = frame;
	if (err)
		self->function.missing = mem_format("%s. %s", err->message, err->remedy ?: "");
	else
		annotator_fill(annotator, &self->function, 1);
	if (self->function.missing) {
		AUTO_FREE char *reason = self->function.missing;

		self->function.missing = mem_format("Cannot annotate this function: %s", reason);
	} else if (self->function.has_newer_source) {
		browser_notice(browser, "A source file is newer than the code, so its lines may have moved.");
	}
}

/* Of several of one name, as a JIT makes, the hottest. */
static void take_samples(struct code_view *self)
{
	const struct annotation none = { 0 }, *sampled = &none;

	self->listing.profile = &self->sampled;
	vec_push(&self->listing.events, self->view.browser->event);
	listing_fill(&self->listing, 0);
	vec_for_each(function, &self->listing.functions)
		if (sampled == &none && function_lasting_id(&self->sampled, function->frame) == self->id)
			sampled = function;
	annotation_replace_samples(&self->function, sampled);
	if (self->is_read)
		return;
	read_code(self, sampled == &none ? self->function.frame : sampled->frame);
	if (self->function.instructions.count)
		choose_hot(self, true);
}

static void add_columns(const struct code_view *self, struct grid *grid)
{
	grid_add_column(grid, "Percent", GRID_NUMBER, SOURCE_SHARE);
	if (!self->sampled.events.items[self->view.browser->event].uncounted)
		grid_add_column(grid, "Samples", GRID_NUMBER, SOURCE_SAMPLES);
	if (self->style.show_period)
		grid_add_column(grid, "Period", GRID_NUMBER, SOURCE_PERIOD);
	if (self->function.timings) {
		grid_add_column(grid, "IPC", GRID_NUMBER, SOURCE_IPC);
		grid_add_column(grid, "Cycles", GRID_NUMBER, SOURCE_CYCLES);
	}
	grid_add_column(grid, "Address", GRID_NUMBER, SOURCE_ADDRESS);
	grid_add_column(grid, "   Code", GRID_TEXT, SOURCE_CODE);
}

static void load(struct view *view)
{
	struct code_view *self = (struct code_view *)view;
	const struct annotation *function = &self->function;
	u32 shown_line = 0;

	view_take_part(view, view->browser->profile.sampled, &self->sampled);
	take_samples(self);
	view->grid.empty = function->missing;
	if (function->missing)
		return;
	if (function->stray_samples)
		browser_notice(view->browser, "%llu of the samples are in other code of this name.",
			       function->stray_samples);
	add_columns(self, &view->grid);
	for (size_t i = 0; i < function->instructions.count; i++) {
		u32 line = function->instructions.items[i].line;

		if (self->style.source && line && MOVE_LEAVING(shown_line, line) != line)
			vec_push(&view->grid.rows,
				 (struct grid_row){ item_of(i, true), .item = item_of(i, true) });
		vec_push(&view->grid.rows, (struct grid_row){ item_of(i, false), .item = item_of(i, false) });
	}
}

static void unload(struct view *view)
{
	struct code_view *self = (struct code_view *)view;

	listing_free(&self->listing);
	scope_part_free(&self->sampled);
}

/* The same in every profile. */
static u64 file_id(const struct profile *profile, u32 frame)
{
	const struct profile_file *file = &profile->files.items[profile->frames.items[frame].file];
	const char *path = profile_text(profile, file->path), *id = profile_text(profile, file->build_id);

	return hash_bytes(path, strlen(path)) + 3 * hash_bytes(id, strlen(id));
}

/* Functions share names. A call leaves its file only through the PLT, or between the kernel and a module. */
static bool leads_to(const struct code_view *self, const struct instruction *instruction, u32 frame)
{
	const struct profile *profile = &self->view.part;
	const struct annotation *caller = &self->function;
	const struct profile_frame *place = &profile->frames.items[frame];
	const struct profile_function *function = &profile->functions.items[place->function];
	const char *name = annotation_text(caller, instruction->target_name);
	const char *rest = function->name ? text_after(name, profile_text(profile, function->name)) : NULL;

	if (!rest || *rest)
		return rest && text_equal(rest, "@plt");
	if (file_id(profile, frame) != self->file)
		return self->is_kernel && profile_file_is_kernel(profile, place->file);
	return !function->start ||
	       function->start - caller->start == instruction->target - caller->instructions.items[0].address;
}

static void follow(struct code_view *self, const struct instruction *instruction)
{
	const struct profile *profile = &self->view.part;
	const char *name = annotation_text(&self->function, instruction->target_name);
	ssize_t target = annotation_jump_target(&self->function, instruction);

	if (target >= 0) {
		grid_choose(&self->view.grid, item_of(target, false));
		return;
	}
	if (!*name || instruction->reference == REFERS_TO_DATA)
		return;
	for (u32 frame = 0; frame < profile->frames.count; frame++) {
		if (leads_to(self, instruction, frame)) {
			browser_push(self->view.browser, view_code_new(&self->view, frame));
			return;
		}
	}
	browser_notice(self->view.browser, "%s has no samples.", name);
}

static bool on_key(struct view *view, int key)
{
	struct code_view *self = (struct code_view *)view;

	if (self->function.missing)
		return false;
	if (key == '\n' && selected(self)) {
		follow(self, selected(self));
	} else if (key == 'H' || key == '\t') {
		choose_hot(self, key == 'H');
	} else if (key == 's') {
		/* A source line that goes leaves the selection to its instruction. */
		view->grid.chosen |= 1;
		self->style.source = !self->style.source;
		view_unload(view);
	} else {
		return false;
	}
	return true;
}

static void on_close(struct view *view)
{
	annotation_free(&((struct code_view *)view)->function);
}

static const struct view_ops ops = {
	.shows = WATCH_SAMPLES,
	.hints = "Tab:next hot,Enter:follow,s:source",
	.load = load,
	.unload = unload,
	.key = on_key,
	.close = on_close,
};

/* A shown frame may be an inlined function's. The sampled profile has the place under its host's name. */
static u32 sampled_frame(const struct browsed *profiles, u32 frame)
{
	const struct profile *shown = profiles->shown, *sampled = profiles->sampled;
	const struct profile_frame *place = &shown->frames.items[frame];
	const struct profile_file *file = &shown->files.items[place->file];

	for (u32 at = 0; sampled != shown && at < sampled->frames.count; at++) {
		const struct profile_file *other = &sampled->files.items[sampled->frames.items[at].file];

		if (sampled->frames.items[at].offset == place->offset &&
		    text_equal(profile_text(sampled, other->path), profile_text(shown, file->path)) &&
		    text_equal(profile_text(sampled, other->build_id), profile_text(shown, file->build_id)))
			return at;
	}
	return sampled == shown ? frame : 0;
}

struct view *view_code_new(const struct view *from, u32 shown_frame)
{
	struct browser *browser = from->browser;
	const struct profile *sampled = browser->profile.sampled;
	u32 frame = sampled_frame(&browser->profile, shown_frame);
	AUTO_STRBUF struct strbuf title = { 0 };

	strbuf_add(&title, "code of ");
	profile_frame_name(sampled, frame, &title);
	struct code_view *self = view_new(sizeof(*self), &ops, browser, title.text, &from->scope);

	self->id = function_lasting_id(sampled, frame);
	self->file = file_id(sampled, frame);
	self->is_kernel = profile_file_is_kernel(sampled, sampled->frames.items[frame].file);
	self->function = (struct annotation){ .frame = frame, .columns = 1, .totals = NEW(struct weight) };
	self->style = *browser->plan.annotation;
	self->view.grid.fill = fill;
	self->view.grid.is_listing = true;
	/* Now, while the frame's number holds. */
	view_load(&self->view);
	return &self->view;
}

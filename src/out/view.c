#include "out/view.h"

void *view_new(size_t size, const struct view_ops *ops, struct browser *browser, const char *title,
	       const struct scope *scope)
{
	struct view *view = mem_alloc(1, size);

	view->ops = ops;
	view->browser = browser;
	view->title = mem_string_or_null(title);
	view->grid.owner = view;
	if (scope)
		scope_copy(&view->scope, scope);
	return view;
}

void view_take_part(const struct view *view, const struct profile *whole, struct profile *part)
{
	unsigned int hidden_modes = view->browser->plan.hidden_modes;

	scope_apply(&view->scope, hidden_modes, whole, part);
	if (hidden_modes || view->scope.cgroup || view->scope.terms.count ||
	    view->browser->plan.style->relative)
		scope_part_rebase(part);
}

bool view_load(struct view *view)
{
	const struct browser *browser = view->browser;
	enum watch_part shows = view->ops->shows;

	if (view->is_loaded)
		return true;
	if (shows == WATCH_SAMPLES ? !browser->profile.shown
				   : shows < WATCH_PARTS && !browser->counted[shows].counts)
		return false;
	if (shows == WATCH_SAMPLES)
		view_take_part(view, browser->profile.shown, &view->part);
	view->ops->load(view);
	grid_arrange(&view->grid);
	return view->is_loaded = true;
}

void view_unload(struct view *view)
{
	if (view->ops->unload)
		view->ops->unload(view);
	grid_clear(&view->grid);
	scope_part_free(&view->part);
	view->is_loaded = false;
}

static void explain_absence(const struct view *view, struct area area)
{
	const struct error *failure = view->browser->counted[view->ops->shows].failure;
	AUTO_FREE char *reason = failure ? mem_format("This view is not available: %s\n%s", failure->message,
						      failure->remedy ?: "")
					 : NULL;

	screen_paragraph(area, reason
				       ?: view->browser->is_paused ? "Paused. Press p to go on."
								   : "Measuring...");
}

void view_draw(struct view *view, struct area area)
{
	if (!view_load(view))
		explain_absence(view, area);
	else if (view->ops->draw)
		view->ops->draw(view, area);
	else
		grid_draw(&view->grid, area);
}

void view_search(struct view *view, const char *text)
{
	grid_search(&view->grid, text);
	if (view->ops->search && view->is_loaded)
		view->ops->search(view, text);
}

void view_free(struct view *view)
{
	view_unload(view);
	if (view->ops->close)
		view->ops->close(view);
	grid_free(&view->grid);
	scope_free(&view->scope);
	free(view->title);
	free(view);
}

enum ink view_ink_of_frame(const struct profile *profile, u32 frame)
{
	return profile_file_is_kernel(profile, profile->frames.items[frame].file) ? INK_KERNEL : INK_PLAIN;
}

/* The tabs, each with its stack of views, and the keys that work in all of them. */
#include <curses.h>

#include "base/clock.h"
#include "out/terminal.h"
#include "out/view.h"

#define NOTICE_NS (5 * NS_PER_SECOND)

static struct view *open_functions(struct browser *browser)
{
	return view_functions_new(browser, NULL, NULL, NULL);
}

/* A recording has no counts, so there it is a table of samples. */
static struct view *open_containers(struct browser *browser)
{
	return browser->plan.live ? view_containers_new(browser)
				  : view_functions_new(browser, NULL, NULL, "container,cgroup");
}

static struct view *open_flame(struct browser *browser)
{
	return view_flame_new(browser, NULL, NULL);
}

void browser_push(struct browser *browser, struct view *view)
{
	vec_push(&browser->tabs.items[browser->tab].views, view);
}

static void go_to_tab(struct browser *browser, size_t number)
{
	const struct browser_controls *live = browser->plan.live;

	browser->tab = number;
	if (browser->tabs.items[number].views.count)
		return;
	browser_push(browser, browser->tabs.items[number].open(browser));
	if (browser_front(browser)->ops->shows != WATCH_SAMPLES)
		live->start_counting(live->context, browser_front(browser)->ops->shows);
}

/* False in a tab's first view. */
static bool go_back(struct browser *browser)
{
	struct tab *tab = &browser->tabs.items[browser->tab];

	if (tab->views.count == 1)
		return false;
	view_free(tab->views.items[--tab->views.count]);
	return true;
}

static void unload_views(struct browser *browser, enum watch_part part)
{
	vec_for_each(tab, &browser->tabs)
		vec_for_each(view, &tab->views)
			if ((*view)->ops->shows == part || (*view)->ops->shows == WATCH_PARTS)
				view_unload(*view);
}

void browser_notice(struct browser *browser, const char *format, ...)
{
	struct strbuf text = { 0 };

	STRBUF_ADD_VARARGS(&text, format);
	free(browser->notice);
	browser->notice = strbuf_take(&text);
	browser->notice_time = clock_now();
}

static void next_event(struct browser *browser)
{
	const struct profile *profile = browser->profile.shown;

	if (!profile || profile->events.count < 2) {
		browser_notice(browser, "There is only one event.");
		return;
	}
	browser->event = (browser->event + 1) % profile->events.count;
	unload_views(browser, WATCH_SAMPLES);
}

static void toggle_mode(struct browser *browser, enum cpumode mode)
{
	browser->plan.hidden_modes ^= 1U << mode;
	unload_views(browser, WATCH_SAMPLES);
}

static void toggle_zeroing(struct browser *browser)
{
	const struct browser_controls *live = browser->plan.live;

	browser_notice(browser, live->toggle_zeroing(live->context)
					? "Each refresh now starts from nothing."
					: "The last few refreshes are now added up.");
}

/* The same key closes it again. */
static void toggle_page(struct browser *browser, struct view *page)
{
	bool was_open = browser_front(browser)->ops == page->ops;

	if (browser_front(browser)->ops->shows == WATCH_PARTS)
		go_back(browser);
	if (was_open)
		view_free(page);
	else
		browser_push(browser, page);
}

static void common_key(struct browser *browser, int key)
{
	struct view *view = browser_front(browser);
	size_t tabs = browser->tabs.count;

	if (key == 'Q' || (key == 'q' && !go_back(browser)))
		loop_stop(browser->loop);
	else if (key == TERMINAL_ESCAPE && view->grid.search)
		view_search(view, "");
	else if (key == TERMINAL_ESCAPE || key == KEY_BACKSPACE || key == TERMINAL_DELETE)
		go_back(browser);
	else if (key >= '1' && key < '1' + (int)tabs)
		go_to_tab(browser, key - '1');
	else if (key == '\t' || key == KEY_BTAB)
		go_to_tab(browser, (browser->tab + (key == '\t' ? 1 : tabs - 1)) % tabs);
	else if (key == '?' || key == KEY_F(1))
		toggle_page(browser, view_help_new(browser));
	else if (key == 'i')
		toggle_page(browser, view_details_new(browser));
	else if (key == '/')
		browser_ask_to_search(browser);
	else if (key == 'w')
		browser_ask_to_save(browser);
	else if (key == 'e')
		next_event(browser);
	else if (key == 'K' || key == 'U')
		toggle_mode(browser, key == 'K' ? CPUMODE_KERNEL : CPUMODE_USER);
	else if (key == 'p' && browser->plan.live)
		browser->is_paused = !browser->is_paused;
	else if (key == 'z' && browser->plan.live)
		toggle_zeroing(browser);
}

static void on_key(void *context, int key)
{
	struct browser *browser = context;
	struct view *view = browser_front(browser);

	free(MOVE(browser->notice));
	if (browser->prompt.question)
		browser_prompt_key(browser, key);
	else if (!view_load(view) ||
		 !((view->ops->key && view->ops->key(view, key)) || grid_key(&view->grid, key)))
		common_key(browser, key);
}

void browser_draw(struct browser *browser)
{
	if (!browser->prompt.question && clock_now() - browser->notice_time > NOTICE_NS)
		free(MOVE(browser->notice));
	/* The frame tells of what is loaded. */
	view_load(browser_front(browser));
	view_draw(browser_front(browser), browser_draw_frame(browser, screen_clear()));
	terminal_show();
}

static struct error *on_idle(void *browser)
{
	browser_draw(browser);
	return NULL;
}

struct error *browser_open(const struct browser_plan *plan, struct loop *loop, struct browser **out)
{
	AUTO(browser_close) struct browser *browser = NEW(struct browser);

	*browser = (struct browser){ .plan = *plan, .loop = loop };
	vec_push(&browser->tabs, (struct tab){ "Functions", .open = open_functions });
	vec_push(&browser->tabs, (struct tab){ "Containers", .open = open_containers });
	if (plan->live)
		vec_push(&browser->tabs, (struct tab){ "BPF programs", .open = view_programs_new });
	vec_push(&browser->tabs, (struct tab){ "Flame graph", .open = open_flame });
	go_to_tab(browser, 0);
	TRY(terminal_open(loop, on_key, on_idle, browser));
	screen_choose_inks();
	*out = MOVE(browser);
	return NULL;
}

void browser_close(struct browser *browser)
{
	terminal_close();
	vec_for_each(tab, &browser->tabs) {
		vec_for_each(view, &tab->views)
			view_free(*view);
		vec_free(&tab->views);
	}
	vec_free(&browser->tabs);
	strbuf_free(&browser->prompt.answer);
	free(browser->notice);
	free(browser);
}

bool browser_is_paused(const struct browser *browser)
{
	return browser->is_paused;
}

void browser_set_profile(struct browser *browser, struct browsed profile)
{
	unload_views(browser, WATCH_SAMPLES);
	browser->profile = profile;
}

void browser_set_counts(struct browser *browser, enum watch_part part, const struct counts *counts,
			const struct error *failure)
{
	unload_views(browser, part);
	browser->counted[part] = (struct counted){ counts, failure };
}

/* Only the table can tell, since -d and -S choose among its rows and leave the samples. */
static void choose_first_event(struct browser *browser)
{
	const struct profile *profile = browser->profile.shown;
	struct view *table = browser_front(browser);
	u32 first = profile_first_event(profile);

	for (browser->event = first; browser->event < profile->events.count; browser->event++) {
		if (view_load(table) && table->grid.rows.count)
			return;
		view_unload(table);
	}
	browser->event = first;
}

struct error *browser_run(const struct browser_plan *plan, struct browsed profile)
{
	AUTO_VALUE(loop_free) struct loop loop = { 0 };
	AUTO(browser_close) struct browser *browser = NULL;

	TRY(browser_open(plan, &loop, &browser));
	browser_set_profile(browser, profile);
	choose_first_event(browser);
	if (plan->starts_in_code)
		on_key(browser, 'a');
	browser_draw(browser);
	return loop_run(&loop);
}

/* The lines around a view: the tabs, what the figures cover and what they lack, the path, and the keys. */
#include "base/clock.h"
#include "base/text.h"
#include "out/number.h"
#include "out/report_books.h"
#include "out/terminal.h"
#include "out/view.h"

/* A lower screen is left to the view. */
enum {
	LEAST_HEIGHT_FOR_TABS = 4,
	LEAST_HEIGHT_FOR_ALL = 8,
};

static void draw_tabs(const struct browser *browser, struct pen pen)
{
	const char *corner = browser->is_paused ? " PAUSED " : browser->plan.subject;

	pen_format(&pen, INK_BAR, " tally %s  ", browser->plan.command);
	for (size_t i = 0; i < browser->tabs.count; i++)
		pen_format(&pen, i == browser->tab ? INK_TAB : INK_BAR, " %zu %s ", i + 1,
			   browser->tabs.items[i].name);
	pen_pad(&pen, INK_BAR, MAX(pen.end - 1 - screen_width_of(corner), pen.column + 1));
	if (browser->is_paused)
		pen.column = MAX(MIN(pen.column, pen.end - screen_width_of(corner)), 0);
	pen_write(&pen, browser->is_paused ? INK_WARNING : INK_BAR, corner);
	pen_pad(&pen, INK_BAR, pen.end);
}

static void add_gap(struct pen *pen)
{
	pen_write(pen, INK_FAINT, screen_glyph(" · ", " | "));
}

static void draw_shortfall(struct pen *pen, const char *what, u64 part, u64 whole, bool estimated)
{
	add_gap(pen);
	if (part)
		pen_format(pen, 100 * part >= whole ? INK_WARNING : INK_STRONG, "%s%llu %s (%.1f%%)",
			   estimated ? "~" : "", part, what, number_percent(part, whole));
	else
		pen_format(pen, INK_FAINT, "0 %s", what);
}

static void draw_books(const struct browser *browser, struct pen *pen)
{
	const struct profile *profile = browser->profile.sampled;
	const struct profile_event *event = &profile->events.items[browser->event];
	u64 lost = profile_event_lost(event);
	bool estimated = false;

	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		estimated |= event->lost[reason] && loss_kinds[reason].estimated;
	pen_write(pen, INK_STRONG, profile_text(profile, event->name));
	if (profile->events.count > 1)
		pen_format(pen, INK_FAINT, " (%u/%zu)", browser->event + 1, profile->events.count);
	if (!event->uncounted) {
		add_gap(pen);
		pen_format(pen, INK_PLAIN, "%llu samples", event->samples);
	}
	if (profile->duration)
		pen_format(pen, INK_PLAIN, " in %.1f s", (double)profile->duration / NS_PER_SECOND);
	if (!profile->foreign)
		draw_shortfall(pen, event->left_out ? "lost in all" : "lost", lost,
			       profile_event_whole(event), estimated);
	if (!profile->foreign && event->has_stacks)
		draw_shortfall(pen, "unfinished", event->unfinished, event->samples, false);
}

static void draw_summary(const struct browser *browser, struct pen pen)
{
	enum watch_part shows = browser_front(browser)->ops->shows;
	const struct counts *counts = shows < WATCH_PARTS ? browser->counted[shows].counts : NULL;

	pen_pad(&pen, INK_PLAIN, 1);
	if (counts) {
		pen_format(&pen, INK_PLAIN, "Counted over the last %.1f s",
			   (double)counts->elapsed_ns / NS_PER_SECOND);
		if (shows == WATCH_PROGRAMS) {
			add_gap(&pen);
			pen_write(&pen, INK_FAINT, "~ estimate  < below the noise  - not measured");
		}
	} else if (shows >= WATCH_SAMPLES && browser->profile.sampled &&
		   browser->profile.sampled->events.count) {
		draw_books(browser, &pen);
	}
}

/* All that makes the view less than the whole: its time, the way into it, what is hidden, and the search. */
static void add_path(const struct browser *browser, strvec *steps)
{
	const struct view *front = browser_front(browser);
	unsigned int hidden = front->ops->shows == WATCH_SAMPLES ? browser->plan.hidden_modes : 0;
	char *window = browser->profile.sampled ? report_books_window(browser->profile.sampled) : NULL;

	if (window)
		vec_push(steps, window);
	if (hidden & 1U << CPUMODE_KERNEL)
		vec_push(steps, mem_string("without the kernel"));
	if (hidden & 1U << CPUMODE_USER)
		vec_push(steps, mem_string("without user code"));
	vec_for_each(view, &browser->tabs.items[browser->tab].views)
		if ((*view)->title)
			vec_push(steps, mem_string((*view)->title));
	if (front->grid.search)
		vec_push(steps, mem_format("/%s", front->grid.search));
}

/* NULL if the view has all the samples. */
static char *describe_part(const struct browser *browser)
{
	const struct profile *part = &browser_front(browser)->part;

	if (browser->event >= part->events.count)
		return NULL;
	u64 own = part->events.items[browser->event].period;
	u64 whole = browser->profile.shown->events.items[browser->event].period;

	return own == whole ? NULL : mem_format("  %.1f%% of all samples ", number_percent(own, whole));
}

static void draw_path(const struct browser *browser, const strvec *steps, struct pen pen)
{
	AUTO_FREE char *part = describe_part(browser);
	int end = pen.end, width = 0;
	size_t first = steps->count - 1;

	pen.end = MAX(end - screen_width_of(part ?: ""), end / 2);
	/* The last steps matter most. */
	for (width = screen_width_of(steps->items[first]) + 6; first; first--) {
		width += screen_width_of(steps->items[first - 1]) + 3;
		if (width > pen.end)
			break;
	}
	pen_write(&pen, INK_FAINT, first ? screen_glyph(" …", " ...") : "");
	for (size_t i = first; i < steps->count; i++) {
		pen_write(&pen, INK_FAINT, screen_glyph(" › ", " > "));
		pen_write(&pen, i + 1 == steps->count ? INK_STRONG : INK_PLAIN, steps->items[i]);
	}
	pen.end = end;
	pen_cell(&pen, INK_FAINT, part ?: "", end - pen.column, FIT_RIGHT);
}

static void draw_hint(struct pen *pen, char *hint)
{
	if (pen->column + (int)strlen(hint) + 2 > pen->end)
		return;
	pen_format(pen, INK_KEY, " %s", strsep(&hint, ":"));
	pen_format(pen, INK_PLAIN, " %s ", hint);
}

static void draw_hints(const struct browser *browser, struct pen pen)
{
	const struct view *view = browser_front(browser);
	bool is_inside = browser->tabs.items[browser->tab].views.count > 1;
	AUTO_FREE char *list = mem_format("?:help,q:%s,%s,/:search%s,w:save", is_inside ? "back" : "quit",
					  view->ops->hints, browser->plan.live ? ",p:pause" : "");
	AUTO_STRVEC strvec hints = { 0 };

	strvec_split(&hints, list, ",");
	vec_for_each(hint, &hints)
		draw_hint(&pen, *hint);
}

static void draw_prompt(const struct prompt *prompt, struct pen pen)
{
	const char *answer = strbuf_text(&prompt->answer);

	pen_format(&pen, INK_KEY, " %s: ", prompt->question);
	while (*answer && screen_width_of(answer) >= pen.end - pen.column)
		answer++;
	pen_write(&pen, INK_PLAIN, answer);
	pen_write(&pen, INK_SELECTED, " ");
}

/* The last line of a message or of the command's output becomes a notice. */
static void notice_new_messages(struct browser *browser)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	terminal_messages(&text);
	u64 hash = hash_bytes(strbuf_text(&text), text.length);

	if (!text.length || MOVE_LEAVING(browser->noticed_messages, hash) == hash)
		return;
	const char *all = text_trim(text.text), *last = strrchr(all, '\n');

	browser_notice(browser, "%s", last ? last + 1 : all);
}

struct area browser_draw_frame(struct browser *browser, struct area area)
{
	AUTO_STRVEC strvec steps = { 0 };
	int height = area.height;

	notice_new_messages(browser);
	add_path(browser, &steps);
	if (browser->prompt.question)
		draw_prompt(&browser->prompt, area_take_bottom(&area));
	else if (height >= LEAST_HEIGHT_FOR_ALL)
		draw_hints(browser, area_take_bottom(&area));
	if (browser->notice) {
		struct pen pen = area_take_bottom(&area);

		pen_format(&pen, INK_WARNING, " %s", browser->notice);
		pen_pad(&pen, INK_WARNING, pen.end);
	}
	if (height >= LEAST_HEIGHT_FOR_TABS)
		draw_tabs(browser, area_take_top(&area));
	if (height >= LEAST_HEIGHT_FOR_ALL)
		draw_summary(browser, area_take_top(&area));
	if (height >= LEAST_HEIGHT_FOR_ALL && steps.count)
		draw_path(browser, &steps, area_take_top(&area));
	return area;
}

#include "cmd/top_display.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "out/top_text.h"

/* The browser is not left empty for a whole delay. */
#define FIRST_SCREEN_NS (500 * NS_PER_MS)

struct display {
	struct top *top;
	struct report_options *report;
	unsigned int hidden_modes;
	struct browser *browser; /* NULL for text */
	struct profile *shown;	 /* borrowed */
	struct profile *sampled; /* NULL if it is the same */
	struct counts counts[WATCH_SAMPLES];
};

static void display_free(struct display *display)
{
	if (display->browser)
		browser_close(display->browser);
	profile_free(display->sampled);
	for (size_t part = 0; part < ARRAY_SIZE(display->counts); part++)
		counts_free(&display->counts[part]);
}

static struct error *renew_profile(struct display *display)
{
	profile_free(MOVE(display->sampled));
	display->shown = recent_sum(&display->top->recent);
	display->report->style.branches = CHOICE_DEFAULT;
	/* Without rows there are no labels, which keys may name. */
	if (!display->shown->rows.count)
		return NULL;
	return report_options_apply_to_browse(display->report, display->shown, &display->sampled);
}

static struct error *print(struct display *display, bool as_screen)
{
	TRY(renew_profile(display));
	return top_text_write(display->shown, &display->report->style, display->hidden_modes, as_screen);
}

static bool wants_samples(void *context)
{
	const struct display *display = context;

	if (!display->browser)
		return true;
	if (browser_is_paused(display->browser))
		return false;
	browser_set_profile(display->browser, (struct browsed){ 0 });
	return true;
}

static struct error *on_samples(void *context)
{
	struct display *display = context;

	/* A command's own output must not be wiped. */
	if (!display->browser)
		return print(display, !display->top->run.target->launch);
	TRY(renew_profile(display));
	browser_set_profile(display->browser,
			    (struct browsed){ display->shown, display->sampled ?: display->shown });
	browser_draw(display->browser);
	return NULL;
}

static void on_counts(void *context, enum watch_part part, struct counts *counts, const struct error *failure)
{
	struct display *display = context;

	if (browser_is_paused(display->browser))
		return;
	browser_set_counts(display->browser, part, failure ? NULL : &display->counts[part], failure);
	*counts = MOVE_LEAVING(display->counts[part], *counts);
	browser_draw(display->browser);
}

static void start_counting(void *top, enum watch_part part)
{
	top_start_counting(top, part);
}

static bool toggle_zeroing(void *context)
{
	struct top *top = context;

	return top->zeroes = !top->zeroes;
}

struct error *top_display_run(struct top *top, struct report_options *report, struct browser_plan plan,
			      bool browses, int *exit_status)
{
	const struct target *target = top->run.target;
	const struct browser_controls controls = { start_counting, toggle_zeroing, top,
						   target->cgroups.count || target->containers.count };
	AUTO_VALUE(display_free)
	struct display display = { .top = top, .report = report, .hidden_modes = plan.hidden_modes };
	struct utsname host;

	uname(&host);
	plan.subject = host.nodename;
	plan.live = &controls;
	top->first_ns = browses ? MIN(top->period_ns, FIRST_SCREEN_NS) : top->period_ns;
	top->wants_samples = wants_samples;
	top->on_samples = on_samples;
	top->on_counts = on_counts;
	top->context = &display;
	TRY(run_open(&top->run));
	if (browses) {
		TRY(browser_open(&plan, &top->run.loop, &display.browser));
		browser_draw(display.browser);
	}
	struct error *err = top_run(top);

	if (browses)
		browser_close(MOVE(display.browser));
	/* What ended by itself leaves its last table behind. */
	if (!err && (!browses || top_target_has_ended(top))) {
		if (browses)
			report->style.chains.type = CHAIN_NONE;
		err = top_take_last(top) ?: print(&display, false);
	}
	*exit_status = run_finish(&top->run);
	return error_unless(err, EPIPE);
}

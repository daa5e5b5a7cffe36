#include "live/top.h"

#include "base/clock.h"
#include "model/merge.h"

#define FIRST_COUNT_NS (500 * NS_PER_MS)

static struct error *read_counts(void *context)
{
	struct top *top = context;

	for (enum watch_part part = 0; part < WATCH_SAMPLES; part++) {
		AUTO_VALUE(counts_free) struct counts counts = { 0 };

		if (!top->is_counting[part])
			continue;
		bool was_read = watch_read(top->watch, part, &counts);

		top->on_counts(top->context, part, &counts,
			       was_read ? NULL : watch_failure(top->watch, part));
	}
	return NULL;
}

/* On a timer of their own, which starts anew, so that no interval is a sliver. */
void top_start_counting(struct top *top, enum watch_part part)
{
	watch_add(top->watch, part);
	top->is_counting[part] = true;
	loop_forget(&top->run.loop, read_counts, top);
	loop_timer(&top->run.loop, MIN(FIRST_COUNT_NS, top->period_ns), top->period_ns, read_counts, top);
}

/* If naming lags, a refresh is left out and the next covers more. */
static struct error *cut(void *context)
{
	struct top *top = context;

	TRY(error_copy(watch_failure(top->watch, WATCH_SAMPLES)));
	if (!MOVE_LEAVING(top->is_cut, true))
		watch_window_cut(top->window);
	return NULL;
}

static void add_refresh(struct top *top, const struct profile *profile)
{
	recent_add(&top->recent, profile, top->zeroes || top->has_gap ? 0 : TOP_REFRESHES_KEPT - 1);
}

static struct error *on_profile(void *context)
{
	struct top *top = context;
	bool is_wanted = top->wants_samples(top->context);
	struct profile *profile = watch_window_take(top->window);

	if (is_wanted)
		add_refresh(top, profile);
	profile_free(profile);
	top->has_gap = !is_wanted;
	top->is_cut = false;
	return top->has_gap ? NULL : top->on_samples(top->context);
}

static struct error *start(void *context)
{
	struct top *top = context;

	top->window = watch_window_open(top->watch);
	if (!top->window)
		return error_system(errno, "cannot gather samples");
	loop_watch(&top->run.loop, watch_window_fd(top->window), on_profile, top);
	loop_timer(&top->run.loop, top->first_ns, top->period_ns, cut, top);
	return watch_start(top->watch);
}

struct error *top_run(struct top *top)
{
	top->plan.wanted[WATCH_SAMPLES] = true;
	top->run.tasks_check_ns = MIN(top->period_ns, NS_PER_SECOND);
	TRY(run_prepare(&top->run));
	TRY(watch_open(&top->plan, &top->run, &top->watch));
	return run_until_end(&top->run, start, top);
}

/* A refresh that is still being named at the end is joined with the samples that followed it. */
struct error *top_take_last(struct top *top)
{
	TRY(error_copy(watch_failure(top->watch, WATCH_SAMPLES)));
	watch_window_cut(top->window);
	AUTO(profile_free) struct profile *profile = watch_window_take(top->window);
	AUTO(profile_free) struct profile *rest = top->is_cut ? watch_window_take(top->window) : NULL;

	if (rest)
		profile_merge(profile, rest);
	add_refresh(top, profile);
	return NULL;
}

bool top_target_has_ended(const struct top *top)
{
	const struct target *target = top->run.target;

	if (top->run.interrupted)
		return false;
	return target->launch ? target->launch->reaped
			      : target->kind == TARGET_TASKS && !target_alive(target);
}

void top_close(struct top *top)
{
	recent_free(&top->recent);
	if (top->window)
		watch_window_close(top->window);
	if (top->watch)
		watch_close(top->watch);
	run_close(&top->run);
}

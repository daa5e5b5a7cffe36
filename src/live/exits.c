#include "live/exits.h"

#include "base/clock.h"
#include "collect/exit_timer.h"
#include "live/run.h"

struct timing {
	const struct exits_plan *plan;
	struct run run;
	struct exit_timer *timer;
	struct exits exits;
	int seconds;
};

/* The kernel's table is emptied each second, however seldom the sums are wanted. */
static struct error *on_second(void *context)
{
	struct timing *timing = context;

	TRY(exit_timer_drain(timing->timer, &timing->exits));
	if (++timing->seconds % timing->plan->period_seconds)
		return NULL;
	return timing->plan->deliver(timing->plan->context, &timing->exits, false);
}

static struct error *start(void *context)
{
	struct timing *timing = context;

	TRY(exit_timer_open(timing->plan->target, &timing->timer));
	loop_timer(&timing->run.loop, NS_PER_SECOND, NS_PER_SECOND, on_second, timing);
	return NULL;
}

static struct error *measure(struct timing *timing)
{
	TRY(run_open(&timing->run));
	TRY(run_prepare(&timing->run));
	TRY(run_until_end(&timing->run, start, timing));
	TRY(exit_timer_drain(timing->timer, &timing->exits));
	return timing->plan->deliver(timing->plan->context, &timing->exits, true);
}

struct error *exits_run(const struct exits_plan *plan, int *exit_status)
{
	struct timing timing = { .plan = plan, .run = { .target = plan->target, .command = plan->command } };
	struct error *err = measure(&timing);

	*exit_status = run_finish(&timing.run);
	exit_timer_close(timing.timer);
	exits_free(&timing.exits);
	run_close(&timing.run);
	return err;
}

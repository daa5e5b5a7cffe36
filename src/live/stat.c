#include "live/stat.h"

#include "base/clock.h"
#include "event/describe.h"
#include "live/control.h"
#include "live/run.h"
#include "model/counts_sum.h"
#include "target/cpu_time.h"

/* One run of the command. */
struct round {
	struct stat_plan *plan;
	struct run *run;
	struct control *control;
	struct counter *counter;
	struct counts counts;
	struct counts_sum *rounds; /* takes this one's totals, unless it is NULL */
	struct counts_sum reads;   /* of the intervals, or of the stretches between --control's switches */
	u64 started_at, read_at;
	struct cpu_time cpu_time; /* at the last read */
	int intervals;
};

static bool asks_for_cpu_time(const struct event_list *events)
{
	vec_for_each(event, &events->events)
		if (event->tool == EVENT_TOOL_USER_TIME || event->tool == EVENT_TOOL_SYSTEM_TIME)
			return true;
	return false;
}

/* `spent` is NULL if it is not known. It is the whole target's, so a row for a part of it cannot have it. */
static void fill_tool_event(struct counts *counts, size_t event, const struct cpu_time *spent)
{
	enum event_tool tool = counts->events->events.items[event].tool;

	vec_for_each(each, &counts->rows) {
		const struct owner *owner = &(*each)->owner;
		struct count *count = &(*each)->values[event];
		struct reading reading = { counts->elapsed_ns, counts->elapsed_ns, counts->elapsed_ns };

		if (count->state == COUNT_ABSENT && !owner->prog)
			continue;
		*count = (struct count){ .state = COUNT_NOT_COUNTED };
		if (tool != EVENT_TOOL_DURATION_TIME) {
			if (!spent || owner->cgroup || owner->tid || owner->prog ||
			    owner->place.kind != PLACE_MACHINE)
				continue;
			reading.value = tool == EVENT_TOOL_USER_TIME ? spent->user_ns : spent->system_ns;
		}
		count->state = COUNT_MEASURED;
		count_add(count, reading);
	}
}

static void fill_times(struct round *round)
{
	const struct target *target = round->plan->target;
	struct counts *counts = &round->counts;
	bool command_ended = target->kind == TARGET_COMMAND && target->launch->reaped;
	struct cpu_time now, spent = { 0 };
	bool known = (command_ended || asks_for_cpu_time(counts->events)) && cpu_time_read(target, &now);

	if (known) {
		spent.user_ns = now.user_ns - MIN(now.user_ns, round->cpu_time.user_ns);
		spent.system_ns = now.system_ns - MIN(now.system_ns, round->cpu_time.system_ns);
		round->cpu_time = now;
	}
	counts->user_ns = spent.user_ns;
	counts->system_ns = spent.system_ns;
	for (size_t event = 0; event < counts->events->events.count; event++) {
		enum event_tool tool = counts->events->events.items[event].tool;

		if (tool == EVENT_TOOL_DURATION_TIME || tool == EVENT_TOOL_USER_TIME ||
		    tool == EVENT_TOOL_SYSTEM_TIME)
			fill_tool_event(counts, event, known ? &spent : NULL);
	}
}

static struct error *deliver_totals(struct round *round, const struct counts *totals)
{
	const struct stat_output *output = &round->plan->output;

	if (!round->rounds)
		return output->totals(output->context, totals, 1);
	/* A run that a signal cut short would drag the mean of the whole ones down. */
	if (!round->run->interrupted || !round->rounds->parts)
		counts_sum_add(round->rounds, totals);
	return NULL;
}

static bool sums_reads(const struct round *round)
{
	return round->plan->interval_ms ? round->plan->summary : round->control->enabled != NULL;
}

static struct error *deliver_read(struct round *round)
{
	const struct stat_output *output = &round->plan->output;

	if (sums_reads(round))
		counts_sum_add(&round->reads, &round->counts);
	if (round->plan->interval_ms)
		return output->interval(output->context, &round->counts,
					round->started_at ? round->read_at - round->started_at : 0);
	return sums_reads(round) ? NULL : deliver_totals(round, &round->counts);
}

static struct error *read_counts(struct round *round)
{
	u64 now = clock_now();

	TRY(round->counter->ops->read(round->counter));
	/* A command can end before the delay does. */
	round->counts.elapsed_ns = round->started_at ? now - round->read_at : 0;
	round->read_at = now;
	fill_times(round);
	if (round->control->enabled)
		counts_mask(&round->counts, round->control->enabled);
	TRY(deliver_read(round));
	counts_reset(&round->counts);
	return NULL;
}

/* The counters run on. A read ends the stretch, and what disabled events count in the next is thrown away. */
static struct error *switch_events(void *context, const bool *enabled)
{
	return read_counts(context);
}

static void list_events(void *context, char form)
{
	const struct round *round = context;
	const struct stat_plan *plan = round->plan;

	describe_counting(plan->request.events,
			  (struct attr_context){ plan->target->inherit, plan->request.starts_on_exec }, form,
			  stderr);
}

static const struct control_ops control_ops = { .switch_events = switch_events, .list_events = list_events };

static bool intervals_done(const struct round *round)
{
	return round->plan->interval_count && round->intervals == round->plan->interval_count;
}

static struct error *on_interval(void *context)
{
	struct round *round = context;

	TRY(read_counts(round));
	round->intervals++;
	if (intervals_done(round))
		loop_stop(&round->run->loop);
	return NULL;
}

static struct error *start_counting(void *context)
{
	struct round *round = context;
	u64 interval = round->plan->interval_ms * NS_PER_MS;

	if (asks_for_cpu_time(round->counts.events))
		cpu_time_read(round->plan->target, &round->cpu_time);
	TRY(round->counter->ops->start(round->counter));
	round->started_at = round->read_at = clock_now();
	if (interval)
		loop_timer(&round->run->loop, interval, interval, on_interval, round);
	return NULL;
}

static struct error *count_round(struct round *round)
{
	struct stat_plan *plan = round->plan;

	TRY(run_prepare(round->run));
	plan->request.target = plan->target;
	plan->request.starts_on_exec = run_starts_on_exec(round->run);
	plan->request.intervals = plan->interval_ms;
	plan->request.counts = &round->counts;
	plan->request.loop = &round->run->loop;
	TRY(counter_open(&plan->request, plan->engine, &round->counter));
	/* Later rounds need not try, and explain, an engine that has failed. */
	plan->engine = round->counter->engine;
	control_listen(round->control, round->run, plan->delay_ms >= 0, &control_ops, round);
	TRY(run_until_end(round->run, start_counting, round));
	if (!intervals_done(round))
		TRY(read_counts(round));
	return sums_reads(round) ? deliver_totals(round, &round->reads.total) : NULL;
}

static struct error *run_shell(struct run *run, const char *script)
{
	AUTO(launch_free) struct launch *shell = NULL;

	if (!script)
		return NULL;
	TRY(run_launch(run, (char *[]){ "/bin/sh", "-c", (char *)script, NULL }, &shell));
	TRY(launch_release(shell));
	launch_reap(shell);
	/* Ctrl-C ends the script too, and must not cost the runs so far. */
	return !run_is_interrupted(run) && shell->exit_status
		       ? error_new(ECANCELED, "'%s' ended with status %d", script, shell->exit_status)
		       : NULL;
}

static struct error *run_round(struct stat_plan *plan, struct run *run, struct control *control,
			       struct counts_sum *rounds, int *exit_status)
{
	struct round round = { .plan = plan,
			       .run = run,
			       .control = control,
			       .counts.events = plan->request.events,
			       .reads.total.events = plan->request.events,
			       .rounds = rounds };

	TRY(run_shell(run, plan->before_round));
	if (run->interrupted) {
		*exit_status = 128 + run->interrupted;
		return NULL;
	}
	if (plan->sync)
		sync();
	struct error *err = count_round(&round);

	counter_close(round.counter);
	counts_free(&round.counts);
	counts_sum_free(&round.reads);
	*exit_status = run_finish(run);
	return err ?: run_shell(run, plan->after_round);
}

static bool can_repeat(struct run *run, const struct control *control)
{
	return !run_is_interrupted(run) && !control->stop_asked &&
	       (run->target->kind != TARGET_TASKS || target_alive(run->target));
}

struct error *stat_run(struct stat_plan *plan, int *exit_status)
{
	AUTO_VALUE(run_close)
	struct run run = { .target = plan->target,
			   .command = plan->command,
			   .delay_ns = MAX(plan->delay_ms, 0) * NS_PER_MS,
			   .timeout_ns = plan->timeout_ms * NS_PER_MS };
	AUTO_VALUE(counts_sum_free) struct counts_sum sum = { .total.events = plan->request.events };
	AUTO_VALUE(control_close) struct control control = { 0 };
	int rounds = 0;

	TRY(control_open(&control, plan->control, plan->request.events));
	TRY(run_open(&run));
	do
		TRY(run_round(plan, &run, &control, plan->rounds > 1 ? &sum : NULL, exit_status));
	while (++rounds != plan->rounds && can_repeat(&run, &control));
	if (!sum.parts)
		return NULL;
	counts_sum_average(&sum);
	return plan->output.totals(plan->output.context, &sum.total, (int)sum.parts);
}

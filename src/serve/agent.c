#include "serve/agent.h"

#include "base/log.h"
#include "serve/routes.h"

struct agent {
	const struct agent_plan *plan;
	struct target target;
	struct run run;
	struct history_writer *history;
	struct served served;
};

static struct error *tend(void *context)
{
	struct agent *agent = context;

	loop_timer(&agent->run.loop, metrics_page_tend(agent->served.metrics), 0, tend, agent);
	return NULL;
}

static struct error *start(void *context)
{
	struct agent *agent = context;
	struct served *served = &agent->served;

	TRY(watch_start(served->watch));
	served->minutes = minutes_open(served->watch, agent->history, &agent->run.loop);
	served->keeps_history = served->minutes && agent->history;
	for (enum watch_part part = 0; part < WATCH_PARTS; part++) {
		const struct error *failure = watch_failure(served->watch, part);

		served->started[part] = !failure;
		if (failure && agent->plan->watch.wanted[part])
			log_note("going on without %s: %s%s%s", watch_part_names[part], failure->message,
				 failure->remedy ? ". " : "", failure->remedy ?: "");
	}
	TRY(tend(agent));
	TRY(http_start(served->http, routes, served));
	if (served->keeps_history)
		log_note("keeping history in %s", history_writer_base(agent->history));
	log_note("listening on %s", http_url(served->http));
	return NULL;
}

static void close_agent(struct agent *agent)
{
	http_close(agent->served.http);
	minutes_close(agent->served.minutes);
	metrics_page_close(agent->served.metrics);
	watch_close(agent->served.watch);
	history_writer_close(agent->history);
	run_close(&agent->run);
	target_free(&agent->target);
}

struct error *agent_run(const struct agent_plan *plan)
{
	AUTO_VALUE(close_agent) struct agent agent = { .plan = plan, .run.target = &agent.target };
	struct served *served = &agent.served;

	TRY(run_open(&agent.run));
	TRY(http_open(&plan->http, &served->http));
	if (!plan->no_history)
		TRY(history_writer_open(&plan->history, &agent.history));
	TRY(target_resolve(&(struct target_options){ .all_cpus = true }, false, &agent.target));
	TRY(watch_open(&plan->watch, &agent.run, &served->watch));
	TRY(metrics_page_open(served->watch, plan->series_limit, &served->metrics));
	TRY(run_until_end(&agent.run, start, &agent));
	log_note("stopping: %s", strsignal(agent.run.interrupted));
	return NULL;
}

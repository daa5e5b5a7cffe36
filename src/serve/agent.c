#include "serve/agent.h"

#include <linux/capability.h>

#include "base/file.h"
#include "base/log.h"
#include "collect/features.h"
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

static void log_lack(const char *what, const struct error *why)
{
	if (why)
		log_note("going on without %s: %s%s%s", what, why->message, why->remedy ? ". " : "",
			 why->remedy ?: "");
}

/* Nobody watches an agent's profiles being made, so it says at the start what they will lack. */
static void log_lack_of_names(void)
{
	AUTO_FREE char *effective = file_proc_value("/proc/self/status", "CapEff");
	u64 held = strtoull(effective ?: "0", NULL, 16);

	log_lack("names for kernel code", feature_missing(FEATURE_KERNEL_SYMBOLS));
	if (!(held & 1 << CAP_SYS_PTRACE) || !(held & (1 << CAP_DAC_READ_SEARCH | 1 << CAP_DAC_OVERRIDE)))
		log_note("going on without names for other users' code, which need CAP_SYS_PTRACE and "
			 "CAP_DAC_READ_SEARCH");
}

static struct error *start(void *context)
{
	struct agent *agent = context;
	struct served *served = &agent->served;

	TRY(watch_start(served->watch));
	if (!watch_failure(served->watch, WATCH_SAMPLES))
		TRY(minutes_open(served->watch, agent->history, &served->minutes));
	served->keeps_history = served->minutes && agent->history;
	for (enum watch_part part = 0; part < WATCH_PARTS; part++) {
		const struct error *failure = watch_failure(served->watch, part);

		served->started[part] = !failure;
		if (agent->plan->watch.wanted[part])
			log_lack(watch_part_names[part], failure);
	}
	if (served->minutes)
		log_lack_of_names();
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

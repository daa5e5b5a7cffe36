#include "base/log.h"
#include "cli/history_options.h"
#include "cli/live_options.h"
#include "cmd/commands.h"
#include "serve/agent.h"
#include "serve/metrics.h"

struct serve_settings {
	struct agent_plan plan;
	struct event_list counted, sampled;
	int frequency;
};

#define OPTION_SETTINGS struct serve_settings
static const struct option options[] = {
	OPT_STRING(0, "listen", plan.http.listen, "HOST:PORT",
		   "listen here instead of on 127.0.0.1:9770; port 0 picks a free one"),
	OPT_STRING(0, "token-file", plan.http.token_file, "FILE",
		   "serve only clients that show the token in this file"),
	OPT_FLAG(0, "no-auth", plan.http.no_auth,
		 "go without a token on an address that other machines can reach"),
	OPT_STRING(0, "tls-cert", plan.http.tls_certificate, "FILE",
		   "speak HTTPS, with this PEM certificate chain"),
	OPT_STRING(0, "tls-key", plan.http.tls_key, "FILE",
		   "the certificate's key, if it is not in the same file"),
	OPT_INCLUDE(plan.history, history_plan_options),
	OPT_FLAG(0, "no-history", plan.no_history, "write no files"),
	OPT_INCLUDE(counted, event_option_rows),
	OPT_INT('F', "freq", frequency, "HZ", 0,
		"samples a second on each busy CPU: 19 by default, and 0 for none"),
	OPT_INT(0, "bpf-statistics", plan.watch.statistics_percent, "PERCENT", 0,
		"time BPF programs for this share of the time: 5 by default, 100 for exact counts, 0 for "
		"none"),
	OPT_INT(0, "max-series", plan.series_limit, "N", 1,
		"give at most this many cgroups, and as many programs, their own series: 10000 by default"),
	OPT_VERBOSITY,
	OPT_END,
};

static void free_settings(struct serve_settings *settings)
{
	event_list_free(&settings->counted);
	event_list_free(&settings->sampled);
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(free_settings)
	struct serve_settings settings = {
		.plan = { .watch.statistics_percent = WATCH_STATISTICS_PERCENT,
			  .series_limit = METRICS_DEFAULT_LIMIT },
		.frequency = WATCH_FREQUENCY,
	};
	struct watch_plan *watch = &settings.plan.watch;

	TRY(options_parse(&serve_command, call, &settings));
	if (call->finished)
		return NULL;
	if (watch->statistics_percent > 100)
		return error_new(EINVAL, "--bpf-statistics is a share of the time, from 0 to 100");
	vec_for_each(event, &settings.counted.events)
		if (event->tool)
			return error_new(EINVAL, "%s cannot be counted for each cgroup", event->name);
	/* Not cycles, even with a PMU: time adds up across a fleet, and leaves the counters to the counts. */
	TRY(event_list_parse(&settings.sampled, "cpu-clock"));
	watch->wanted[WATCH_CGROUPS] = true;
	watch->wanted[WATCH_PROGRAMS] = watch->statistics_percent;
	watch->wanted[WATCH_SAMPLES] = settings.frequency;
	watch->events[WATCH_CGROUPS] = &settings.counted;
	watch->events[WATCH_SAMPLES] = &settings.sampled;
	watch->sampling =
		(struct sampling_options){ .frequency = settings.frequency, .call_graph = CALL_GRAPH_DWARF };
	watch->advises = true;
	watch->argv = call->argv;
	log_use_timestamps();
	return agent_run(&settings.plan);
}

const struct command serve_command = {
	.name = "serve",
	.summary = "stay on, and serve metrics to Prometheus and profiles to pprof and a browser",
	.description = "Counts for each cgroup, measures BPF programs and samples whole stacks, until it "
		       "gets SIGTERM. It serves /metrics, /debug/pprof/profile?seconds=N, /healthz, and a "
		       "page at /. It keeps a profile a minute, which `tally report --since` reads.\n"
		       "\n"
		       "    tally serve\n"
		       "    tally serve --listen 0.0.0.0:9770 --token-file /etc/tally/token --tls-cert "
		       "/etc/tally/tls.pem",
	.options = options,
	.run = run,
};

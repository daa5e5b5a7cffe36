#include "base/log.h"
#include "cli/live_options.h"
#include "cli/subcommand.h"
#include "cmd/commands.h"
#include "cmd/stat_display.h"
#include "store/load.h"

struct stat_settings {
	struct target_options target;
	struct event_list events;
	struct metric_request wanted_metrics;
	struct metric_plan metrics;
	struct stat_plan plan;
	struct stat_view view;
	struct stat_display display;
	struct prog_request programs;
	strvec for_each_cgroup;
	int detail;
	bool null_run;
	const char *recording; /* the file of `stat record` */
};

#define OPTION_SETTINGS struct stat_settings
static const struct option options[] = {
	OPT_INCLUDE(events, event_option_rows),
	OPT_INCLUDE(wanted_metrics, metric_option_rows),
	OPT_COUNT('d', "detailed", detail, "add cache and TLB events; up to three times"),
	OPT_FLAG('n', "null", null_run, "count nothing, and only time the command"),
	OPT_INCLUDE(target, target_option_rows),
	OPT_INCLUDE(programs, prog_option_rows),
	OPT_LIST(0, "for-each-cgroup", for_each_cgroup, "NAMES",
		 "count every event in each of these cgroups, given as names or as regular expressions"),
	OPT_FLAG(0, "per-cgroup", plan.request.per_cgroup,
		 "one row for each cgroup or container that ran, with how starved of CPU it was"),
	OPT_FLAG(0, "per-thread", plan.request.per_thread, "split the counts by thread"),
	OPT_INCLUDE(view, stat_view_rows),
	OPT_INT('I', "interval-print", plan.interval_ms, "MS", 1,
		"print the counts of each interval of this length"),
	OPT_INT(0, "interval-count", plan.interval_count, "N", 1, "stop after this many intervals"),
	OPT_INT(0, "timeout", plan.timeout_ms, "MS", 1, "stop after this long, and end the command"),
	OPT_INT('D', "delay", plan.delay_ms, "MS", -1,
		"start counting this long after the command starts; -1 waits for --control"),
	OPT_STRING(0, "control", plan.control, CONTROL_VALUE, CONTROL_HELP),
	OPT_INT('r', "repeat", plan.rounds, "N", 0,
		"run the command N times and print means with their spread; 0 prints each run, until "
		"interrupted"),
	OPT_STRING(0, "pre", plan.before_round, "SCRIPT",
		   "run this shell command, uncounted, before each run"),
	OPT_STRING(0, "post", plan.after_round, "SCRIPT",
		   "run this shell command, uncounted, after each run"),
	OPT_FLAG('S', "sync", plan.sync, "write dirty pages to disk before each run"),
	OPT_INCLUDE(display, stat_display_rows),
	OPT_CHOICE(0, "engine", plan.engine, "bpf|perf", engine_names, "count with this engine, or fail"),
	OPT_SELECT(0, "bpf-counters", plan.engine, ENGINE_BPF, "the same as --engine bpf"),
	OPT_VERBOSITY,
	OPT_REFUSED('T', "transaction", "Use -M transaction, with perf's tables in TALLY_PMU_EVENTS."),
	OPT_REFUSED(0, "all-kernel", "Add :k to each event."),
	OPT_REFUSED(0, "all-user", "Add :u to each event."),
	OPT_REFUSED(0, "bpf-attr-map", "tally shares no counters between runs, and pins nothing."),
	OPT_REFUSED(0, "cputype", "Name the PMU in the event, as in cpu_core/cycles/."),
	OPT_REFUSED(0, "hybrid-merge", "tally always sums an event over the kinds of core."),
	OPT_REFUSED(0, "interval-clear", NULL),
	OPT_REFUSED(0, "iostat", NULL),
	OPT_REFUSED(0, "percore-show-thread", NULL),
	OPT_REFUSED(0, "record-tpebs", NULL),
	OPT_REFUSED(0, "smi-cost", NULL),
	OPT_REFUSED(0, "table", NULL),
	OPT_END,
};

static void free_settings(struct stat_settings *settings)
{
	target_options_free(&settings->target);
	event_list_free(&settings->events);
	metric_request_free(&settings->wanted_metrics);
	metric_plan_free(&settings->metrics);
	strvec_free(&settings->for_each_cgroup);
	stat_display_close(&settings->display);
	strvec_free(&settings->programs.selectors);
}

static struct error *check_combination(const struct stat_settings *settings)
{
	const struct counter_request *request = &settings->plan.request;
	const struct target_options *target = &settings->target;
	int choices =
		!!settings->for_each_cgroup.count + !!target->cgroups.count + !!target->containers.count;
	bool by_cgroup = choices || request->per_cgroup, by_place = request->place != PLACE_MACHINE;
	bool tasks = target->pids.count || target->tids.count, programs = settings->programs.selectors.count;
	const struct {
		bool wrong;
		const char *message;
	} rules[] = {
		{ choices > 1,
		  "-G, --for-each-cgroup and --container each choose the cgroups; give only one" },
		{ by_cgroup && tasks,
		  "cgroups are counted on whole CPUs, not in tasks; leave out -p and -t" },
		{ request->per_thread && (by_cgroup || by_place),
		  "--per-thread cannot be split further, by cgroup or by CPU" },
		{ request->per_cgroup && by_place,
		  "--per-cgroup has one row a cgroup; to split cgroups by CPU, use --for-each-cgroup" },
		{ programs && (by_cgroup || tasks || request->per_thread),
		  "-b counts a program whatever task runs it; leave out the choice of tasks or cgroups" },
		{ programs && settings->plan.engine == ENGINE_PERF,
		  "the perf engine cannot count inside BPF programs" },
		{ !programs && (settings->programs.method || settings->programs.histogram),
		  "--bpf-method and --histogram are for BPF programs; choose some with -b" },
		{ metric_request_any(&settings->wanted_metrics) && settings->null_run,
		  "-n counts nothing, so there can be no metrics" },
		{ metric_request_any(&settings->wanted_metrics) && target->cgroups.count &&
			  (target->cgroups.count > 1 || strchr(target->cgroups.items[0], ',')),
		  "-G gives each event its own cgroup; for metrics in several, use --for-each-cgroup" },
		{ settings->wanted_metrics.topdown_level && !settings->wanted_metrics.topdown,
		  "--td-level needs --topdown" },
		{ settings->plan.interval_count && !settings->plan.interval_ms, "--interval-count needs -I" },
		{ settings->plan.delay_ms < 0 && !settings->plan.control,
		  "-D -1 waits for a command, so it needs --control" },
		{ settings->recording &&
			  (by_cgroup || programs || request->per_thread || settings->plan.rounds != 1),
		  "the file of `stat record` holds no cgroups, programs, threads or repeats; keep those with "
		  "-j -o FILE" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].wrong)
			return error_new(EINVAL, "%s", rules[i].message);
	return NULL;
}

static struct error *choose_metrics(struct stat_settings *settings, const struct target *target)
{
	const struct counter_request *request = &settings->plan.request;
	bool everything = target->kind == TARGET_CPUS && !target->has_cpu_list && !request->per_thread &&
			  !request->per_cgroup && !settings->for_each_cgroup.count &&
			  !settings->target.cgroups.count && !settings->target.containers.count &&
			  !settings->display.style.programs;
	struct metric_scope scope = {
		.literals = { everything && request->place != PLACE_CPU, request->place == PLACE_SOCKET },
		.whole_sockets =
			everything && (request->place == PLACE_MACHINE || request->place == PLACE_SOCKET),
	};

	settings->display.style.metrics = &settings->metrics;
	settings->display.style.metric_only |= settings->wanted_metrics.topdown;
	return metric_plan_make(&settings->metrics, &settings->wanted_metrics, scope, &settings->events);
}

static struct error *choose_events(struct stat_settings *settings, const struct target *target)
{
	if (settings->null_run) {
		event_list_free(&settings->events);
		return NULL;
	}
	if (!metric_request_any(&settings->wanted_metrics) && !settings->events.events.count)
		TRY(settings->display.style.programs
			    ? prog_add_default_events(&settings->events)
			    : event_list_add_stat_defaults(&settings->events, target->kind == TARGET_CPUS));
	TRY(event_list_add_stat_detail(&settings->events, settings->detail));
	if (metric_request_any(&settings->wanted_metrics))
		TRY(choose_metrics(settings, target));
	vec_for_each(event, &settings->events.events)
		if (!settings->display.style.programs &&
		    (event->tool == EVENT_TOOL_RUNS || event->tool == EVENT_TOOL_RUN_TIME))
			return error_new(EINVAL, "%s is an event of BPF programs; choose one with -b",
					 event->name);
	return NULL;
}

/* What the header says was counted, in perf's words. */
static char *describe_subject(const struct stat_settings *settings, const struct target *target,
			      char **command)
{
	bool processes = settings->target.pids.count;
	strvec words = { .items = command };

	if (settings->display.style.programs) {
		AUTO_FREE char *selectors = strvec_join(&settings->programs.selectors, ",");

		return mem_format("'BPF program(s) %s'", selectors);
	}
	if (target->kind == TARGET_CPUS)
		return target->has_cpu_list ? mem_format("'CPU(s) %s'", settings->target.cpus)
					    : mem_string("'system wide'");
	if (target->kind == TARGET_TASKS) {
		AUTO_FREE char *ids =
			strvec_join(processes ? &settings->target.pids : &settings->target.tids, ",");

		return mem_format("%s id '%s'", processes ? "process" : "thread", ids);
	}
	while (command[words.count])
		words.count++;
	AUTO_FREE char *line = strvec_join(&words, " ");

	return mem_format("'%s'", line);
}

static const struct command stat_record_command = {
	.name = "stat record",
	.summary = "count, and also write the file that -o names (" DEFAULT_RECORDING ")",
};

/* They are stat's own once more, but now -o names the recording. */
static struct error *parse_record_options(struct invocation *call, struct stat_settings *settings)
{
	const char *text_path = MOVE(settings->display.path);

	TRY(options_parse_more(&stat_command, call, settings));
	settings->recording = MOVE_LEAVING(settings->display.path, text_path) ?: DEFAULT_RECORDING;
	return NULL;
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(free_settings)
	struct stat_settings settings = { .plan.rounds = 1,
					  .view.place = -1,
					  .display = STAT_DISPLAY_DEFAULTS };
	AUTO_VALUE(target_free) struct target target = { 0 };
	struct stat_plan *plan = &settings.plan;

	TRY(options_parse(&stat_command, call, &settings));
	const struct command *subcommand = call->finished ? NULL : subcommand_take(&stat_command, call);

	if (subcommand == &stat_report_command)
		return stat_report(call, settings.view, &settings.display);
	if (subcommand)
		TRY(parse_record_options(call, &settings));
	if (call->finished)
		return NULL;
	plan->request.place = MAX(settings.view.place, PLACE_MACHINE);
	plan->request.cache_level = settings.view.cache_level;
	plan->summary = settings.view.summary;
	TRY(check_combination(&settings));
	settings.display.style.programs = settings.programs.selectors.count;
	settings.target.all_cpus |= (settings.display.style.programs || settings.for_each_cgroup.count ||
				     plan->request.per_cgroup) &&
				    !settings.target.cpus;
	TRY(target_resolve(&settings.target, call->words[0], &target));
	if (plan->request.place != PLACE_MACHINE && target.kind != TARGET_CPUS)
		return error_new(EINVAL, "only whole CPUs can be split by CPU, core, cache, die, socket or "
					 "node; add -a or -C");
	if (plan->request.per_thread && target.has_cpu_list)
		return error_new(EINVAL, "--per-thread follows threads on every CPU; leave out -C");
	if (plan->request.per_thread && target.kind == TARGET_COMMAND && plan->rounds > 1 &&
	    (!plan->interval_ms || plan->summary))
		return error_new(EINVAL, "each run of a command has new threads, so they have no mean; leave "
					 "out -r or --per-thread");
	TRY(choose_events(&settings, &target));
	settings.display.style.per_cgroup = plan->request.per_cgroup;
	TRY(stat_display_open(&settings.display));

	AUTO_FREE char *subject = describe_subject(&settings, &target, call->words);
	AUTO_FREE char *cgroups =
		settings.for_each_cgroup.count ? strvec_join(&settings.for_each_cgroup, ",") : NULL;

	settings.display.style.subject = subject;
	settings.display.style.cgroup_per_event = target.cgroups.count;
	settings.display.style.skip_zero_counts = plan->request.per_thread && target.kind == TARGET_CPUS;
	settings.display.style.histogram = settings.programs.histogram;
	settings.display.style.verbose = log_level >= LOG_VERBOSE;
	plan->request.programs = settings.display.style.programs ? &settings.programs : NULL;
	plan->request.events = &settings.events;
	plan->request.for_each_cgroup = cgroups;
	plan->target = &target;
	plan->command = call->words;
	plan->output = stat_display_output(&settings.display);
	settings.display.style.launched = target.kind == TARGET_COMMAND;
	return settings.recording ? stat_record(plan, settings.recording, call->argv, &call->exit_status)
				  : stat_run(plan, &call->exit_status);
}

const struct command stat_command = {
	.name = "stat",
	.summary = "count events for a command, processes, CPUs, containers or BPF programs",
	.operands = "[-- COMMAND [ARGUMENTS]]",
	.description = "Counts events and prints the totals, or with -I those of each interval, on standard "
		       "error. A command is the target unless another is chosen, and then only times the "
		       "run. The exit status is the command's.\n"
		       "\n"
		       "    tally stat -- make\n"
		       "    tally stat -a --per-cgroup\n"
		       "    tally stat -a --for-each-cgroup 'system.slice/.*' -I 1000\n"
		       "    tally stat -a --per-cgroup -M ipc,Cache --metric-only\n"
		       "    tally stat -b 254 -I 1000",
	.options = options,
	.subcommands = (const struct command *const[]){ &stat_record_command, &stat_report_command, NULL },
	.runs_command = true,
	.run = run,
};

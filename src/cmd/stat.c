#include <fcntl.h>
#include <time.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/live_options.h"
#include "cmd/commands.h"
#include "live/stat.h"
#include "out/stat_print.h"

struct stat_settings {
	struct target_options target;
	struct event_list events;
	struct stat_plan plan;
	struct stat_style style;
	struct prog_request programs;
	strvec for_each_cgroup;
	int detail;
	bool null_run;
	const char *output_path;
	int output_fd;
	bool append;
};

static struct error *parse_cache_level(void *field, const char *value, bool negated)
{
	struct counter_request *request = field;

	request->place = negated ? PLACE_MACHINE : PLACE_CACHE;
	request->cache_level = 0;
	if (!value)
		return NULL;
	if (strlen(value) != 2 || !strchr("Ll", value[0]) || !strchr("1234", value[1]))
		return error_new(EINVAL, "'%s' is not a cache level from L1 to L4", value);
	request->cache_level = value[1] - '0';
	return NULL;
}

#define OPTION_SETTINGS struct stat_settings
static const struct option options[] = {
	OPT_INCLUDE(events, event_option_rows),
	OPT_COUNT('d', "detailed", detail, "add cache and TLB events; up to three times"),
	OPT_FLAG('n', "null", null_run, "count nothing, and only time the command"),
	OPT_INCLUDE(target, target_option_rows),
	OPT_INCLUDE(programs, prog_option_rows),
	OPT_LIST(0, "for-each-cgroup", for_each_cgroup, "NAMES",
		 "count every event in each of these cgroups, given as names or as regular expressions"),
	OPT_FLAG(0, "per-cgroup", plan.request.per_cgroup,
		 "one row for each cgroup or container that ran, with how starved of CPU it was"),
	OPT_FLAG(0, "per-thread", plan.request.per_thread, "split the counts by thread"),
	OPT_SELECT('A', "no-aggr", plan.request.place, PLACE_CPU, "split the counts by CPU"),
	OPT_SELECT(0, "no-merge", plan.request.place, PLACE_CPU, "the same as -A"),
	OPT_SELECT(0, "per-core", plan.request.place, PLACE_CORE, "split the counts by physical core"),
	OPT_CALLBACK(0, "per-cache", plan.request, "LEVEL", parse_cache_level,
		     "split the counts by cache, such as --per-cache=L2; by default the last level",
		     .value_attached = true),
	OPT_SELECT(0, "per-cluster", plan.request.place, PLACE_CLUSTER,
		   "split the counts by cluster of cores"),
	OPT_SELECT(0, "per-die", plan.request.place, PLACE_DIE, "split the counts by die"),
	OPT_SELECT(0, "per-socket", plan.request.place, PLACE_SOCKET, "split the counts by socket"),
	OPT_SELECT(0, "per-node", plan.request.place, PLACE_NODE, "split the counts by NUMA node"),
	OPT_INT('I', "interval-print", plan.interval_ms, "MS", 1,
		"print the counts of each interval of this length"),
	OPT_INT(0, "interval-count", plan.interval_count, "N", 1, "stop after this many intervals"),
	OPT_FLAG(0, "summary", plan.summary, "print the totals after the intervals"),
	OPT_FLAG(0, "no-csv-summary", style.no_csv_summary,
		 "leave out the word 'summary' on those totals in CSV"),
	OPT_INT(0, "timeout", plan.timeout_ms, "MS", 1, "stop after this long, and end the command"),
	OPT_INT('D', "delay", plan.delay_ms, "MS", -1,
		"start counting this long after the command starts; -1 waits for --control"),
	OPT_STRING(0, "control", plan.control, CONTROL_VALUE, CONTROL_HELP),
	OPT_INT('r', "repeat", plan.rounds, "N", 0,
		"run the command N times and print means with their spread; 0 repeats until interrupted"),
	OPT_STRING(0, "pre", plan.before_round, "SCRIPT",
		   "run this shell command, uncounted, before each run"),
	OPT_STRING(0, "post", plan.after_round, "SCRIPT",
		   "run this shell command, uncounted, after each run"),
	OPT_FLAG('S', "sync", plan.sync, "write dirty pages to disk before each run"),
	OPT_INCLUDE(style.separator, separator_option_rows),
	OPT_FLAG('j', "json-output", style.json, "print JSON, one object a line"),
	OPT_FLAG('B', "big-num", style.big_numbers,
		 "group the digits of large numbers in text, as the locale does (the default)"),
	OPT_FLAG(0, "no-scale", style.no_scale, "print multiplexed counts as they are, not scaled up"),
	OPT_STRING('o', "output", output_path, "FILE", "print to this file, not to standard error"),
	OPT_INT(0, "log-fd", output_fd, "FD", 0, "print to this open descriptor, not to standard error"),
	OPT_FLAG(0, "append", append, "add to the output file rather than replace it"),
	OPT_CHOICE(0, "engine", plan.engine, "bpf|perf", engine_names, "count with this engine, or fail"),
	OPT_SELECT(0, "bpf-counters", plan.engine, ENGINE_BPF, "the same as --engine bpf"),
	OPT_VERBOSITY,
	OPT_REFUSED('M', "metrics", NULL),
	OPT_REFUSED('T', "transaction", NULL),
	OPT_REFUSED(0, "all-kernel", "Add :k to each event."),
	OPT_REFUSED(0, "all-user", "Add :u to each event."),
	OPT_REFUSED(0, "bpf-attr-map", "tally shares no counters between runs, and pins nothing."),
	OPT_REFUSED(0, "cputype", "Name the PMU in the event, as in cpu_core/cycles/."),
	OPT_REFUSED(0, "hybrid-merge", "tally always sums an event over the kinds of core."),
	OPT_REFUSED(0, "interval-clear", NULL),
	OPT_REFUSED(0, "iostat", NULL),
	OPT_REFUSED(0, "metric-no-group", NULL),
	OPT_REFUSED(0, "metric-no-merge", NULL),
	OPT_REFUSED(0, "metric-no-threshold", NULL),
	OPT_REFUSED(0, "metric-only", NULL),
	OPT_REFUSED(0, "percore-show-thread", NULL),
	OPT_REFUSED(0, "pfm-events", NULL),
	OPT_REFUSED(0, "record-tpebs", NULL),
	OPT_REFUSED(0, "smi-cost", NULL),
	OPT_REFUSED(0, "table", NULL),
	OPT_REFUSED(0, "td-level", NULL),
	OPT_REFUSED(0, "topdown", NULL),
	OPT_END,
};

static void free_settings(struct stat_settings *settings)
{
	target_options_free(&settings->target);
	event_list_free(&settings->events);
	strvec_free(&settings->for_each_cgroup);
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
		{ settings->plan.interval_count && !settings->plan.interval_ms, "--interval-count needs -I" },
		{ settings->plan.delay_ms < 0 && !settings->plan.control,
		  "-D -1 waits for a command, so it needs --control" },
		{ settings->style.json && settings->style.separator,
		  "-x and -j each choose the format; give only one" },
		{ settings->output_path && settings->output_fd >= 0,
		  "-o and --log-fd each choose the output; give only one" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i].wrong)
			return error_new(EINVAL, "%s", rules[i].message);
	return NULL;
}

static struct error *choose_events(struct stat_settings *settings, const struct target *target)
{
	if (settings->null_run) {
		event_list_free(&settings->events);
		return NULL;
	}
	vec_for_each(event, &settings->events.events)
		if (!settings->style.programs &&
		    (event->tool == EVENT_TOOL_RUNS || event->tool == EVENT_TOOL_RUN_TIME))
			return error_new(EINVAL, "%s is an event of BPF programs; choose one with -b",
					 event->name);
	if (!settings->events.events.count && settings->style.programs)
		TRY(prog_add_default_events(&settings->events));
	if (!settings->events.events.count)
		TRY(event_list_add_stat_defaults(&settings->events, target->kind == TARGET_CPUS));
	return event_list_add_stat_detail(&settings->events, settings->detail);
}

/* What the header says was counted, in perf's words. */
static char *describe_subject(const struct stat_settings *settings, const struct target *target,
			      char **command)
{
	bool processes = settings->target.pids.count;
	strvec words = { .items = command };

	if (settings->style.programs) {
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

static struct error *open_output(const struct stat_settings *settings, FILE **out)
{
	const char *path = settings->output_path, *mode = settings->append ? "ae" : "we";
	time_t now = time(NULL);

	if (!path || text_equal(path, "-")) {
		int fd = settings->output_fd >= 0 ? settings->output_fd : STDERR_FILENO;

		*out = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
		return *out ? NULL : error_system(errno, "cannot write to descriptor %d", fd);
	}
	*out = fopen(path, mode);
	if (!*out)
		return error_system(errno, "cannot write to %s", path);
	/* perf's first lines, which its users' scripts skip. */
	if (!settings->style.json && !settings->style.per_cgroup)
		fprintf(*out, "# started on %s\n", ctime(&now));
	return NULL;
}

/* The printer is made on first use, when the events have their final names. */
struct output {
	struct stat_settings *settings;
	FILE *file;
	struct stat_printer *printer;
};

static void close_output(struct output *output)
{
	stat_printer_free(output->printer);
	if (output->file)
		fclose(output->file);
}

static struct stat_printer *printer_of(struct output *output)
{
	struct stat_settings *settings = output->settings;

	if (!output->printer)
		output->printer = stat_printer_new(&settings->style, &settings->events, output->file);
	return output->printer;
}

static struct error *print_interval(void *context, const struct counts *counts, u64 timestamp_ns)
{
	struct output *output = context;

	if (log_level == LOG_ERROR)
		return NULL;
	return stat_print_interval(printer_of(output), counts, timestamp_ns);
}

static struct error *print_totals(void *context, const struct counts *counts, int rounds)
{
	struct output *output = context;
	const struct target *target = output->settings->plan.target;

	if (log_level == LOG_ERROR)
		return NULL;
	output->settings->style.runs = rounds;
	output->settings->style.launched =
		target->kind == TARGET_COMMAND && (counts->user_ns || counts->system_ns);
	return stat_print_totals(printer_of(output), counts);
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(free_settings)
	struct stat_settings settings = { .plan.rounds = 1, .style.big_numbers = true, .output_fd = -1 };
	AUTO_VALUE(target_free) struct target target = { 0 };
	AUTO_VALUE(close_output) struct output output = { .settings = &settings };
	struct stat_plan *plan = &settings.plan;

	TRY(options_parse(&stat_command, call, &settings));
	if (call->finished)
		return NULL;
	TRY(check_combination(&settings));
	settings.style.programs = settings.programs.selectors.count;
	settings.target.all_cpus |=
		(settings.style.programs || settings.for_each_cgroup.count || plan->request.per_cgroup) &&
		!settings.target.cpus;
	TRY(target_resolve(&settings.target, call->words[0], &target));
	if (plan->request.place != PLACE_MACHINE && target.kind != TARGET_CPUS)
		return error_new(EINVAL, "only whole CPUs can be split by CPU, core, cache, die, socket or "
					 "node; add -a or -C");
	if (plan->request.per_thread && target.has_cpu_list)
		return error_new(EINVAL, "--per-thread follows threads on every CPU; leave out -C");
	TRY(choose_events(&settings, &target));
	TRY(open_output(&settings, &output.file));

	AUTO_FREE char *subject = describe_subject(&settings, &target, call->words);
	AUTO_FREE char *cgroups =
		settings.for_each_cgroup.count ? strvec_join(&settings.for_each_cgroup, ",") : NULL;

	settings.style.subject = subject;
	settings.style.intervals = plan->interval_ms;
	settings.style.per_cgroup = plan->request.per_cgroup;
	settings.style.cgroup_per_event = target.cgroups.count;
	settings.style.skip_zero_counts = plan->request.per_thread && target.kind == TARGET_CPUS;
	settings.style.histogram = settings.programs.histogram;
	settings.style.verbose = log_level >= LOG_VERBOSE;
	plan->request.programs = settings.style.programs ? &settings.programs : NULL;
	plan->request.events = &settings.events;
	plan->request.for_each_cgroup = cgroups;
	plan->target = &target;
	plan->command = call->words;
	plan->output = (struct stat_output){ print_interval, print_totals, &output };
	return stat_run(plan, &call->exit_status);
}

const struct command stat_command = {
	.name = "stat",
	.summary = "count events for a command, processes, CPUs, containers or BPF programs",
	.operands = "[-- COMMAND [ARGUMENTS]]",
	.description = "Counts events and prints the totals, or with -I those of each interval, on standard "
		       "error. A command "
		       "is the target unless another is chosen, and then only times the run. The exit status "
		       "is the command's.\n"
		       "\n"
		       "    tally stat -- make\n"
		       "    tally stat -a --per-cgroup\n"
		       "    tally stat -a --for-each-cgroup 'system.slice/.*' -I 1000\n"
		       "    tally stat -b 254 -I 1000",
	.options = options,
	.runs_command = true,
	.run = run,
};

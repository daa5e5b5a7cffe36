#include "cli/branch_options.h"
#include "event/aux_events.h"
#include "live/record.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/live_options.h"
#include "cli/sampling_options.h"
#include "cli/stream_options.h"
#include "cmd/commands.h"
#include "event/stream_attr.h"
#include "store/load.h"

struct record_settings {
	struct target_options target;
	struct event_list events;
	struct sampling_options sampling;
	enum engine engine;
	const char *output;
	struct stream_plan stream;
	const char *control;
	int delay_ms;
	bool off_cpu;
	bool no_cache;
	bool dry_run;
	bool threads;
	bool always_on; /* set by options that ask for what tally does anyway */
};

static void settings_free(struct record_settings *settings)
{
	target_options_free(&settings->target);
	event_list_free(&settings->events);
	strvec_free(&settings->sampling.keys);
}

static struct error *parse_delay(void *field, const char *value, bool negated)
{
	u64 number = 0;

	*(int *)field = -1;
	if (!negated && text_equal(value, "-1"))
		return NULL;
	if (negated || (text_to_u64(value, &number) && number <= INT32_MAX)) {
		*(int *)field = (int)number;
		return NULL;
	}
	if (strchr(value, '-'))
		return error_new(ENOTSUP, "tally takes one delay, not perf's ranges of time");
	return error_new(EINVAL, "'%s' is not a number of milliseconds", value);
}

/* A filter cannot name a process, and tally's threads come and go, so those go by name. */
static struct error *exclude_own_hits(void *field, const char *value, bool negated)
{
	AUTO_FREE char *filter = mem_format(
		"common_pid != %d && COMM != \"tally-rings\" && COMM != \"tally-names\"", getpid());

	return negated ? error_new(EINVAL, "it cannot be turned off") : event_list_filter(field, filter);
}

/* However perf is told to share its rings out among threads, tally has one way. */
static struct error *parse_threads(void *field, const char *value, bool negated)
{
	*(bool *)field = !negated;
	return NULL;
}

/* clang-format off */
static const struct option refused_options[] = {
	OPT_REFUSED(0, "running-time", NULL),
	OPT_REFUSED(0, "sample-identifier", NULL),
	OPT_REFUSED('S', "snapshot", NULL),
	OPT_REFUSED(0, "aux-sample", NULL),
	OPT_REFUSED('I', "intr-regs", NULL),
	OPT_REFUSED(0, "user-regs", NULL),
	OPT_REFUSED('u', "uid", "Use -a, -G or -p."),
	OPT_REFUSED('s', "stat", "Use `tally stat --per-thread`."),
	OPT_REFUSED('n', "no-samples", "Use `tally stat`."),
	OPT_REFUSED(0, "all-kernel", "Add :k to the events."),
	OPT_REFUSED(0, "all-user", "Add :u to the events."),
	OPT_REFUSED(0, "debuginfod", "Set DEBUGINFOD_URLS."),
	OPT_REFUSED('r', "realtime", NULL),
	OPT_REFUSED(0, "affinity", NULL),
	OPT_REFUSED(0, "aio", NULL),
	OPT_REFUSED(0, "code-page-size", NULL),
	OPT_REFUSED(0, "kernel-callchains", NULL),
	OPT_REFUSED(0, "max-size", NULL),
	OPT_REFUSED(0, "mmap-flush", NULL),
	OPT_REFUSED(0, "namespaces", NULL),
	OPT_REFUSED(0, "num-thread-synthesize", NULL),
	OPT_REFUSED(0, "proc-map-timeout", NULL),
	OPT_REFUSED(0, "setup-filter", NULL),
	OPT_REFUSED(0, "strict-freq", NULL),
	OPT_REFUSED(0, "switch-output-event", NULL),
	OPT_REFUSED(0, "tail-synthesize", NULL),
	OPT_REFUSED(0, "timestamp-boundary", NULL),
	OPT_REFUSED(0, "timestamp-filename", NULL),
	OPT_REFUSED(0, "transaction", NULL),
	OPT_REFUSED(0, "user-callchains", NULL),
	OPT_REFUSED(0, "vmlinux", NULL),
	OPT_END,
};
/* clang-format on */

#define OPTION_SETTINGS struct record_settings
static const struct option options[] = {
	OPT_INCLUDE(target, target_option_rows),
	OPT_INCLUDE(events, event_option_rows),
	OPT_CALLBACK(0, "exclude-perf", events, NULL, exclude_own_hits,
		     "leave out tally's own hits of the last -e's tracepoints"),
	OPT_INCLUDE(sampling, sampling_option_rows),
	OPT_FLAG('P', "period", always_on, "record the period of each sample, as tally always does"),
	OPT_FLAG(0, "off-cpu", off_cpu, "also record the time spent waiting, by stack; implies -g"),
	OPT_FLAG(0, "all-cgroups", always_on, "record each sample's cgroup, as tally always does"),
	OPT_CALLBACK('D', "delay", delay_ms, "MS", parse_delay,
		     "start sampling this long after the command; -1 waits for --control"),
	OPT_STRING(0, "control", control, CONTROL_VALUE, CONTROL_HELP),
	OPT_STRING('o', "output", output, "FILE",
		   "write to this file (default " DEFAULT_RECORDING "); - pipes a stream"),
	OPT_FLAG('N', "no-buildid-cache", no_cache, "copy no files to the build-id cache"),
	OPT_FLAG(0, "per-thread", target.no_inherit, "the same as -i"),
	OPT_CALLBACK(0, "threads", threads, "SPEC", parse_threads,
		     "add samples up on every CPU, as tally does except in a stream", .value_attached = true),
	OPT_FLAG(0, "dry-run", dry_run, "check the options, and record nothing"),
	OPT_INCLUDE(sampling, branch_option_rows),
	OPT_INCLUDE(sampling, stream_sample_rows),
	OPT_INCLUDE(stream, stream_output_rows),
	OPT_CHOICE(0, "engine", engine, "bpf|perf", engine_names, "use this engine, or fail"),
	OPT_VERBOSITY,
	OPT_ROWS(refused_options),
	OPT_END,
};

static struct error *check_overwrite(const struct record_settings *settings)
{
	bool reads_values = false;

	vec_for_each(event, &settings->events.events)
		reads_values |= event->sample_read;
	if (reads_values || aux_event_of(&settings->events))
		return error_new(EINVAL, "--overwrite cannot go with :S or a hardware trace");
	if (settings->stream.switch_output.bytes)
		return error_remedy(
			error_new(EINVAL, "with --overwrite, no file grows to the size of --switch-output"),
			"Switch on a signal, or after a time.");
	return NULL;
}

static struct error *choose_mode(struct record_settings *settings, const struct target *target)
{
	struct stream_options *stream = &settings->sampling.stream;
	bool switches = output_switch_is_on(&settings->stream.switch_output);

	stream->on |= switches || settings->stream.kcore || text_equal(settings->output, "-");
	stream->no_build_ids |= settings->sampling.build_id_mmap;
	settings->no_cache |= stream->no_build_ids;
	TRY(aux_settle(&settings->events, &settings->sampling));
	if (settings->stream.compression && aux_event_of(&settings->events))
		return error_new(EINVAL, "a hardware trace cannot be compressed, so leave out -z");
	stream_settle(&settings->events, target->kind == TARGET_CPUS, &settings->sampling);
	if (stream->on && settings->threads)
		log_note("--threads: a stream is read by one thread, and written to one file by another");
	if (stream->overwrite)
		TRY(check_overwrite(settings));
	if (settings->delay_ms < 0 && !settings->control)
		return error_new(EINVAL, "-D -1 waits for a command, so it needs --control");
	if (settings->stream.switch_output.keep && !switches)
		return error_new(EINVAL, "--switch-max-files needs --switch-output");
	if (settings->sampling.keys.count && settings->engine == ENGINE_PERF)
		return error_new(EINVAL, "--key needs the BPF engine");
	if (stream->on &&
	    (settings->off_cpu || settings->sampling.keys.count || settings->engine == ENGINE_BPF))
		return error_remedy(
			error_new(EINVAL, "%s adds up in the kernel, and cannot give a stream of each sample",
				  settings->off_cpu		  ? "--off-cpu"
				  : settings->sampling.keys.count ? "--key"
								  : "--engine bpf"),
			"Tracepoints without --key, :S, `-o -` and the options marked so in `tally record "
			"-h` imply --stream.");
	return NULL;
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(settings_free) struct record_settings settings = { .output = DEFAULT_RECORDING };
	AUTO_VALUE(target_free) struct target target = { 0 };

	TRY(options_parse(&record_command, call, &settings));
	if (call->finished)
		return NULL;
	/* The target need not exist yet. */
	if (settings.dry_run)
		return choose_mode(&settings, &target);
	if (settings.off_cpu && !settings.sampling.call_graph)
		settings.sampling.call_graph = CALL_GRAPH_DWARF;
	TRY(target_resolve(&settings.target, call->words[0] != NULL, &target));
	TRY(choose_mode(&settings, &target));
	struct record_plan plan = { .target = &target,
				    .command = call->words,
				    .events = &settings.events,
				    .sampling = settings.sampling,
				    .engine = settings.engine,
				    .off_cpu = settings.off_cpu,
				    .fill_cache = !settings.no_cache,
				    .delay_ns = MAX(settings.delay_ms, 0) * NS_PER_MS,
				    .starts_disabled = settings.delay_ms < 0,
				    .control = settings.control,
				    .stream = settings.stream,
				    .output = settings.output,
				    .argv = call->argv };

	return record_run(&plan, &call->exit_status);
}

const struct command record_command = {
	.name = "record",
	.summary = "sample what is running, and save a profile",
	.operands = "[-- COMMAND]",
	.description =
		"Samples a command, running tasks, cgroups, containers or whole CPUs, adds the samples up by "
		"stack, and saves them with their names as a pprof file. `tally report` shows it.\n\n"
		"  tally record -a -g -- sleep 30\n"
		"  tally record -g -p 1234\n"
		"  tally record -g --off-cpu --container web -- sleep 10\n"
		"  tally record -e 'sched:*' -a -o - -- sleep 1 | tally script -i -\n\n"
		"With --stream, and for whatever needs each sample, it writes a perf.data instead.\n\n"
		"The file is replaced every few seconds, so a kill leaves a usable one. An earlier file "
		"moves to FILE.old. A period= or freq= term in an event beats -c and -F.",
	.options = options,
	.runs_command = true,
	.run = run,
};

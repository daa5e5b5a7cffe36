#include "base/clock.h"
#include "cli/branch_options.h"
#include "cli/browser_options.h"
#include "cli/filter_options.h"
#include "cli/live_options.h"
#include "cli/sampling_options.h"
#include "cli/stream_options.h"
#include "cmd/commands.h"
#include "cmd/top_display.h"
#include "event/aux_events.h"
#include "model/report_mode.h"
#include "out/terminal.h"

#define LEAST_DELAY 0.1
#define MOST_DELAY 86400

enum {
	DEFAULT_DELAY_SECONDS = 2,
	DEFAULT_ENTRIES = 20,
};

struct top_settings {
	struct target_options target;
	struct event_list events;
	struct top top;
	struct report_options report;
	struct annotator_options annotator;
	struct annotation_style annotation;
	enum interface interface;
	bool hide_kernel, hide_user, no_cache;
	bool always_on; /* set by options that ask for what tally does anyway */
};

static void settings_free(struct top_settings *settings)
{
	top_close(&settings->top);
	target_options_free(&settings->target);
	event_list_free(&settings->events);
	strvec_free(&settings->top.plan.sampling.keys);
	report_options_free(&settings->report);
}

static struct error *parse_delay(void *field, const char *value, bool negated)
{
	char *end = NULL;
	double seconds = negated ? DEFAULT_DELAY_SECONDS : strtod(value, &end);

	if (!negated && (*end || !(seconds >= LEAST_DELAY && seconds <= MOST_DELAY)))
		return error_new(EINVAL, "'%s' is not a number of seconds from %g to %d", value, LEAST_DELAY,
				 MOST_DELAY);
	*(u64 *)field = (u64)(seconds * NS_PER_SECOND);
	return NULL;
}

#define OPTION_SETTINGS struct top_settings
static const struct option options[] = {
	OPT_INCLUDE(target, target_option_rows),
	OPT_INCLUDE(events, event_option_rows),
	OPT_INCLUDE(top.plan.sampling, sampling_option_rows),
	OPT_INCLUDE(top.plan.sampling, branch_option_rows),
	OPT_INCLUDE(top.plan.sampling, ring_option_rows),
	OPT_CHOICE(0, "engine", top.plan.engine, "bpf|perf", engine_names, "use this engine, or fail"),
	OPT_FLAG(0, "all-cgroups", always_on, "note each sample's cgroup, as tally always does"),
	OPT_FLAG('N', "no-buildid-cache", no_cache, "copy no files to the build-id cache for annotation"),
	OPT_CALLBACK('d', "delay", top.period_ns, "SECONDS", parse_delay, "between refreshes (default 2)"),
	OPT_FLAG('z', "zero", top.zeroes, "show only the last refresh, not the sum of five"),
	OPT_FLAG('K', "hide_kernel_symbols", hide_kernel, "leave out samples in the kernel"),
	OPT_FLAG('U', "hide_user_symbols", hide_user, "leave out samples in user code"),
	OPT_INCLUDE(interface, interface_option_rows),
	OPT_INT('E', "entries", report.style.entry_limit, "N", 0,
		"print this many rows as text (default 20; 0 for all)"),
	OPT_INCLUDE(report, report_table_rows),
	OPT_STRING(0, "fields", report.style.fields, "KEY,...",
		   "the columns: overhead, sample, period and the sort keys"),
	OPT_CALLBACK(0, "comms", report.style.filter.comms, "NAME,...", filter_parse_names,
		     "only these commands"),
	OPT_CALLBACK(0, "dsos", report.style.filter.files, "NAME,...", filter_parse_names,
		     "only these shared objects"),
	OPT_CALLBACK(0, "symbols", report.style.filter.symbols, "NAME,...", filter_parse_names,
		     "only these functions"),
	OPT_INCLUDE(annotator, annotator_option_rows),
	OPT_FLAG(0, "source", annotation.source, "put source lines between the instructions (default)"),
	OPT_FLAG(0, "asm-raw", annotation.raw, "show each instruction's bytes"),
	OPT_VERBOSITY,
	OPT_REFUSED('D', "dump-symtab", NULL),
	OPT_REFUSED('f', "count-filter", "Use --percent-limit."),
	OPT_REFUSED('H', "hierarchy", "Use --sort container or --sort comm, and press Enter on a row."),
	OPT_REFUSED('r', "realtime", NULL),
	OPT_REFUSED('u', "uid", "Use -G, --container or -p."),
	OPT_REFUSED('w', "column-widths", NULL),
	OPT_REFUSED(0, "addr2line", "tally reads source lines itself."),
	OPT_REFUSED(0, "max-stack", "Stacks are always whole; see --ignore-callees."),
	OPT_REFUSED(0, "objdump", "tally disassembles with capstone."),
	OPT_REFUSED(0, "sym-annotate", "Press a on the function."),
	OPT_REFUSED(0, "branch-history", NULL),
	OPT_REFUSED(0, "demangle-kernel", NULL),
	OPT_REFUSED(0, "force", NULL),
	OPT_REFUSED(0, "group-sort-idx", NULL),
	OPT_REFUSED(0, "kallsyms", NULL),
	OPT_REFUSED(0, "namespaces", NULL),
	OPT_REFUSED(0, "no-bpf-event", NULL),
	OPT_REFUSED(0, "num-thread-synthesize", NULL),
	OPT_REFUSED(0, "overwrite", NULL),
	OPT_REFUSED(0, "proc-map-timeout", NULL),
	OPT_REFUSED(0, "raw-trace", NULL),
	OPT_REFUSED(0, "show-on-off-events", NULL),
	OPT_REFUSED(0, "stitch-lbr", NULL),
	OPT_REFUSED(0, "switch-off", NULL),
	OPT_REFUSED(0, "switch-on", NULL),
	OPT_END,
};

/* As in perf, commands are not told apart by default. A key's label is recorded unasked. */
static struct error *settle_keys(struct top_settings *settings)
{
	struct sampling_options *sampling = &settings->top.plan.sampling;
	struct report_style *style = &settings->report.style;
	AUTO_STRVEC strvec keys = { 0 };
	AUTO(profile_free) struct profile *blank = profile_new();
	struct report_needs needs = { 0 };

	if (!style->sort && !style->fields && !sampling->branches && !sampling->keys.count)
		style->sort = "dso,symbol";
	report_mode_key_names(style, &keys);
	sampling->sample_cpu |= sort_keys_read(&keys, "cpu");
	/* The fields of --key are known only once there are samples. */
	if (sampling->keys.count)
		return NULL;
	profile_add_event(blank, "cpu-clock", &(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE });
	return report_layout_check(blank, style, &needs);
}

/* The BPF engine takes a tracepoint's hits only with --key, and what needs each sample cannot be added up. */
static struct error *settle_engine(struct watch_plan *plan, const struct event_list *list)
{
	bool has_keys = plan->sampling.keys.count;

	vec_for_each(event, &list->events) {
		if (event->sample_read || event == aux_event_of(list))
			return error_remedy(error_new(EINVAL, "%s needs each sample, and top keeps only sums",
						      event->name),
					    "Use `tally record`.");
		if (!event_is_tracepoint(event) || has_keys)
			continue;
		if (plan->engine == ENGINE_BPF)
			return error_new(EINVAL, "the BPF engine takes %s only with --key", event->name);
		plan->engine = ENGINE_PERF;
	}
	return has_keys && plan->engine == ENGINE_PERF ? error_new(EINVAL, "--key needs the BPF engine")
						       : NULL;
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(target_free) struct target target = { 0 };
	AUTO_VALUE(settings_free)
	struct top_settings settings = {
		.top = { .run.target = &target, .period_ns = DEFAULT_DELAY_SECONDS * NS_PER_SECOND },
		.report = REPORT_OPTIONS_DEFAULT,
		.annotator = { .code.trust_paths = true, .lines = true, .texts = true },
		.annotation.source = true
	};
	struct top *top = &settings.top;

	settings.report.style.entry_limit = DEFAULT_ENTRIES;
	settings.report.lookup.named = true;
	TRY(options_parse(&top_command, call, &settings));
	if (call->finished)
		return NULL;
	if (settings.hide_kernel && settings.hide_user)
		return error_new(EINVAL, "-K and -U together leave nothing to show");
	TRY(annotator_options_check(&settings.annotator));
	TRY(target_resolve(&settings.target, call->words[0] != NULL, &target));
	TRY(settle_keys(&settings));
	TRY(settle_engine(&top->plan, &settings.events));
	bool browses = settings.interface != INTERFACE_STDIO && terminal_is_usable();

	top->run.command = call->words;
	top->plan.events[WATCH_SAMPLES] = &settings.events;
	top->plan.fill_cache = browses && !settings.no_cache;
	top->plan.argv = call->argv;
	settings.annotation.show_period = settings.report.style.show_period;
	struct browser_plan plan = { .command = "top",
				     .style = &settings.report.style,
				     .annotator = &settings.annotator,
				     .annotation = &settings.annotation,
				     .has_more_keys = true,
				     .hidden_modes = settings.hide_kernel << CPUMODE_KERNEL |
						     settings.hide_user << CPUMODE_USER };

	return top_display_run(top, &settings.report, plan, browses, &call->exit_status);
}

const struct command top_command = {
	.name = "top",
	.summary = "show what is running now, by function, container and BPF program",
	.operands = "[-- COMMAND]",
	.description =
		"Samples the machine, or any target of `tally record`, and shows the hottest functions of "
		"the last five refreshes. The keys 1 to 4 choose functions, containers, BPF programs and the "
		"flame graph; Enter goes into a row, a annotates, w saves the profile, and ? lists the rest. "
		"Without a terminal it prints a table at each refresh.\n\n"
		"  tally top\n"
		"  tally top -g --container web\n"
		"  tally top --stdio -z -d 10 --sort container,sym",
	.options = options,
	.runs_command = true,
	.run = run,
};

#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/browser_options.h"
#include "cli/history_options.h"
#include "cli/input_options.h"
#include "cli/interrupt.h"
#include "cli/itrace_options.h"
#include "cli/output.h"
#include "cli/report_options.h"
#include "cli/units.h"
#include "cmd/commands.h"
#include "model/report_mode.h"
#include "model/rewrite.h"
#include "out/browser.h"
#include "out/flame_html.h"
#include "out/folded.h"
#include "out/profile_json.h"
#include "out/record_text.h"
#include "out/report_books.h"
#include "out/report_text.h"
#include "out/task_tree.h"
#include "out/terminal.h"
#include "store/load.h"
#include "store/perfdata_profile.h"
#include "store/pprof.h"

enum report_format {
	REPORT_TEXT,
	REPORT_FOLDED,
	REPORT_JSON,
	REPORT_PPROF,
	REPORT_HTML,
};

static const char *const format_names[] = { "text", "folded", "json", "pprof", "html", NULL };

struct report_settings {
	const char *input, *output, *event;
	enum report_format format;
	enum interface interface;
	bool browses;
	bool force, header, header_only, stats;
	bool dump, tasks;
	struct profile_wishes stream; /* for a perf.data */
	struct report_options report;
	struct history_options history;
	struct annotator_options annotator; /* these two are for the browser */
	struct annotation_style annotation;
};

static struct error *parse_quantum(void *field, const char *value, bool negated)
{
	*(u64 *)field = negated ? 0 : units_short_ns(value);
	return negated || *(u64 *)field
		       ? NULL
		       : error_new(EINVAL, "'%s' is not a time such as 10ms, 500us or 1s", value);
}

#define OPTION_SETTINGS struct report_settings
static const struct option options[] = {
	OPT_RECORDING(input),
	OPT_INCLUDE(history, history_option_rows),
	OPT_FORCE(force),
	OPT_INCLUDE(interface, interface_option_rows),
	OPT_CHOICE(0, "format", format, "FORMAT", format_names, "text, folded, json, pprof or html"),
	OPT_STRING('o', "output", output, "FILE", "write to this file"),
	OPT_STRING('e', "event", event, "EVENT", "only this event; folded output otherwise has the first"),
	OPT_FLAG(0, "header", header, "describe the recording first"),
	OPT_FLAG(0, "header-only", header_only, "only describe the recording"),
	OPT_FLAG(0, "stats", stats, "only count the samples due, reported and lost"),
	OPT_FLAG(0, "tasks", tasks, "only list the tasks of a perf.data, each below its parent"),
	OPT_FLAG('D', "dump-raw-trace", dump, "print each record of a perf.data"),
	OPT_STRING(0, "time", stream.replay.times, "RANGES",
		   "of a perf.data: START,STOP in seconds, 10%/2 or 0%-10%"),
	OPT_CALLBACK(0, "time-quantum", stream.time_quantum, "TIME", parse_quantum,
		     "the step of the key time (default 100ms)"),
	OPT_CALLBACK('b', "branch-stack", report.style.branches, NULL, report_parse_choice,
		     "count taken branches, not samples (default if it has any)"),
	OPT_FLAG(0, "mem-mode", report.style.memory, "show memory accesses, weighed by their latency"),
	OPT_INCLUDE(stream.replay.itrace, itrace_option_rows),
	OPT_INCLUDE(report, report_option_rows),
	OPT_STRING(0, "default-sort", report.style.default_sort, "KEY,...",
		   "the keys in place of comm,dso,sym, to which --sort +KEY adds"),
	OPT_INCLUDE(annotator, annotator_option_rows),
	OPT_FLAG(0, "source", annotation.source, "annotate with source lines (default)"),
	OPT_FLAG(0, "asm-raw", annotation.raw, "annotate with each instruction's bytes"),
	OPT_VERBOSITY,
	OPT_REFUSED('H', "hierarchy", NULL),
	OPT_REFUSED('I', "show-info", NULL),
	OPT_REFUSED('m', "modules", "Modules are always named."),
	OPT_REFUSED('T', "threads", "Use --sort pid."),
	OPT_REFUSED('U', "hide-unresolved", NULL),
	OPT_REFUSED('w', "column-widths", NULL),
	OPT_REFUSED(0, "max-stack", "Stacks are always whole; see --ignore-callees."),
	OPT_REFUSED(0, "symbol-filter", "Use -S."),
	OPT_REFUSED(0, "addr2line", NULL),
	OPT_REFUSED(0, "branch-history", NULL),
	OPT_REFUSED(0, "demangle-kernel", NULL),
	OPT_REFUSED(0, "disable-order", NULL),
	OPT_REFUSED(0, "full-source-path", NULL),
	OPT_REFUSED(0, "group-sort-idx", NULL),
	OPT_REFUSED(0, "gtk", NULL),
	OPT_REFUSED(0, "mmaps", NULL),
	OPT_REFUSED(0, "ns", NULL),
	OPT_REFUSED(0, "objdump", NULL),
	OPT_REFUSED(0, "percent-type", NULL),
	OPT_REFUSED(0, "pretty", NULL),
	OPT_REFUSED(0, "raw-trace", NULL),
	OPT_REFUSED(0, "samples", NULL),
	OPT_REFUSED(0, "show-cpu-utilization", NULL),
	OPT_REFUSED(0, "show-on-off-events", NULL),
	OPT_REFUSED(0, "show-ref-call-graph", NULL),
	OPT_REFUSED(0, "skip-empty", NULL),
	OPT_REFUSED(0, "socket-filter", NULL),
	OPT_REFUSED(0, "stdio-color", NULL),
	OPT_REFUSED(0, "stitch-lbr", NULL),
	OPT_REFUSED(0, "switch-off", NULL),
	OPT_REFUSED(0, "switch-on", NULL),
	OPT_REFUSED(0, "total-cycles", NULL),
	OPT_END,
};

/* The configuration says how text looks. It asks for nothing that a recording or another format must have. */
static void drop_unused_defaults(struct report_settings *settings, const strvec *typed)
{
	struct report_style *style = &settings->report.style;

	settings->report.asked_for_chains &= strvec_has(typed, "--call-graph");
	if (settings->format == REPORT_TEXT)
		return;
	style->chains.key = CHAIN_BY_FUNCTION;
	if (!strvec_has(typed, "--default-sort"))
		style->default_sort = NULL;
	if (!strvec_has(typed, "--percent-limit"))
		style->percent_limit = 0;
}

static struct error *check_settings(const struct report_settings *settings)
{
	const struct report_style *style = &settings->report.style;
	bool shapes_text = settings->header || settings->header_only || settings->stats || settings->dump ||
			   settings->tasks || style->sort || style->default_sort || style->fields ||
			   style->separator || style->percent_limit || settings->report.asked_for_chains;
	int listings = settings->header_only + settings->stats + settings->dump + settings->tasks;

	if (listings > 1)
		return error_new(
			EINVAL, "-D, --header-only, --stats and --tasks each print only their own; give one");
	if (listings && !settings->header_only &&
	    (filter_is_set(&style->filter) || settings->stream.replay.times))
		return error_new(EINVAL,
				 "-D, --stats and --tasks cover the whole recording, and take no filter");
	if (settings->format != REPORT_TEXT && shapes_text)
		return error_new(EINVAL,
				 "-s, -F, -t, -g, -D, --default-sort, --percent-limit, --header, --stats and "
				 "--tasks are for text, not for --format %s",
				 format_names[settings->format]);
	if (settings->format == REPORT_PPROF && !settings->output && isatty(STDOUT_FILENO))
		return error_remedy(error_new(EINVAL, "a pprof file is not for a terminal"),
				    "Name a file with -o.");
	return NULL;
}

static struct error *choose_interface(struct report_settings *settings)
{
	bool is_for_text = settings->format != REPORT_TEXT || settings->output ||
			   settings->report.style.separator || settings->header || settings->header_only ||
			   settings->stats || settings->dump || settings->tasks;

	TRY(interface_choose(settings->interface,
			     is_for_text ? "--format, -o, -t, -D, --header, --stats or --tasks" : NULL,
			     &settings->browses));
	settings->browses = settings->browses && terminal_is_usable();
	return annotator_options_check(&settings->annotator);
}

static struct error *open_output(const struct report_settings *settings, const char *input,
				 struct invocation *call)
{
	/* Like the recording, a pprof file gives away the kernel's addresses. */
	if (settings->format == REPORT_PPROF)
		umask(S_IRWXG | S_IRWXO);
	return output_open(call, settings->output, (const char *[]){ input, NULL });
}

static struct error *write_text(const struct report_settings *settings, const struct profile *profile)
{
	if (settings->header || settings->header_only)
		report_books_write_header(profile, stdout);
	else if (!settings->stats && !settings->report.style.quiet)
		puts("# To display the tally.data header info, please use --header/--header-only "
		     "options.\n#");
	if (settings->header_only)
		return NULL;
	if (!settings->stats)
		return report_text_write(profile, &settings->report.style, stdout);
	report_books_write_stats(profile, stdout);
	return NULL;
}

static struct error *write_records(const struct report_settings *settings, struct perfdata *stream)
{
	if (settings->event)
		return error_new(EINVAL, "-D, --stats and --tasks cover all of a perf.data, and take no -e");
	if (settings->dump)
		return record_text_write_dump(stream, stdout);
	return settings->tasks ? task_tree_write(stream, stdout) : record_text_write_stats(stream, stdout);
}

static void write_pprof(const struct profile *profile)
{
	AUTO_STRBUF struct strbuf file = { 0 };

	pprof_encode(profile, PPROF_SMALL, &file);
	fwrite(file.text, 1, file.length, stdout);
}

static void write_folded(const struct profile *profile, u32 event)
{
	if (profile_first_event(profile) > event)
		log_note("no sample of '%s' passes the filters; -e chooses another event",
			 profile_text(profile, profile->events.items[event].name));
	folded_write(profile, event, stdout);
}

/* Folded stacks do not name their event, so it is chosen before the filters, which must not change it. */
static void write_other_form(enum report_format format, const struct profile *profile, u32 folded_event,
			     const char *input)
{
	report_books_note_gaps(profile);
	if (format == REPORT_FOLDED)
		write_folded(profile, folded_event);
	else if (format == REPORT_JSON)
		profile_json_write(profile, stdout);
	else if (format == REPORT_HTML)
		flame_html_write(profile, profile_first_event(profile), input, stdout);
	else
		write_pprof(profile);
}

/* A stream is added up by the labels that the report will need, and no others. */
static struct error *add_up_stream(struct report_settings *settings, struct perfdata *stream,
				   struct profile **out)
{
	const struct report_style *style = &settings->report.style;
	struct profile_wishes wishes = settings->stream;
	AUTO_STRVEC strvec keys = { 0 };

	report_mode_key_names(style, &keys);
	wishes.branches = style->branches == CHOICE_ON ||
			  (style->branches == CHOICE_DEFAULT && !style->memory &&
			   (settings->format == REPORT_TEXT || settings->format == REPORT_PPROF));
	wishes.no_blocks = settings->format != REPORT_PPROF && !settings->browses;
	wishes.replay.keeps_code = settings->browses;
	wishes.keys = settings->format == REPORT_TEXT ? &keys : NULL;
	wishes.default_keys = report_layout_has_default_keys(style) && !report_mode_keys(style);
	wishes.replay.filter = &style->filter;
	wishes.replay.symfs = settings->report.lookup.files.symfs;
	wishes.replay.kallsyms = settings->report.lookup.files.kallsyms;
	settings->report.lookup.named = true;
	return perfdata_profile(stream, &wishes, out);
}

/* A day of minutes has millions of rows, unless they are added up by what will be shown. */
static struct coarsening choose_coarsening(const struct report_settings *settings)
{
	const struct report_options *report = &settings->report;
	struct coarsening how = report_mode_coarsening(&report->style);

	if (settings->format == REPORT_JSON || settings->format == REPORT_PPROF)
		return (struct coarsening){ .filter = how.filter };
	/* The browser annotates. */
	if (settings->browses && how.code == CODE_BY_FUNCTION)
		how.code = CODE_BY_LEAF_ADDRESS;
	if (report->inlines == CHOICE_ON || report->lookup.files.symfs || report->lookup.files.kallsyms)
		how.code = CODE_BY_ADDRESS;
	how.no_callers = settings->stats || settings->header_only;
	return how;
}

static struct error *browse(struct report_settings *settings, const char *input, const struct stored *stored,
			    const struct profile *sampled)
{
	const struct report_options *report = &settings->report;
	struct annotator_options *annotator = &settings->annotator;
	const struct browser_plan plan = { .command = "report",
					   .subject = input,
					   .style = &report->style,
					   .annotator = annotator,
					   .annotation = &settings->annotation,
					   .has_more_keys = stored->stream };

	annotator->sources.symfs = annotator->code.files.symfs = report->lookup.files.symfs;
	annotator->code.files.kallsyms = report->lookup.files.kallsyms;
	annotator->mangled = report->no_demangle;
	annotator->lines = annotator->texts = true;
	settings->annotation.show_period = report->style.show_period;
	if (stored->stream)
		load_code_search(stored, &annotator->code);
	return browser_run(&plan, (struct browsed){ stored->profile, sampled ?: stored->profile });
}

static struct error *report(struct report_settings *settings, struct invocation *call)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	AUTO(profile_free) struct profile *sampled = NULL;
	AUTO_FREE char *input = NULL;
	struct history_query query = { .force = settings->force,
				       .coarsening = choose_coarsening(settings),
				       .may_want_tasks = settings->browses };

	TRY(history_options_load(&settings->history, settings->input, query, &stored, &input));
	interrupt_ends_input(&stored);
	if (!stored.stream && (settings->dump || settings->stream.replay.times))
		return error_remedy(
			error_new(EINVAL, "-D and --time need each sample, and %s holds only sums", input),
			"Record with --stream.");
	if (!stored.stream && settings->tasks)
		return error_remedy(error_new(EINVAL, "%s holds only sums, and no records of tasks", input),
				    "Use --sort tgid,pid, or record with --stream.");
	if (stored.stream && (settings->dump || settings->tasks || settings->stats))
		return open_output(settings, input, call) ?: write_records(settings, stored.stream);
	if (settings->header_only)
		TRY(load_description(&stored));
	else if (stored.stream)
		TRY(add_up_stream(settings, stored.stream, &stored.profile));
	struct profile *profile = stored.profile;

	if (settings->event)
		TRY(rewrite_keep_event(profile, settings->event));
	u32 folded_event = profile_first_event(profile);

	if (!settings->stats && !settings->header_only) {
		/* --time and --cpu have already filtered a stream. */
		bool had_rows = profile->rows.count || settings->stream.replay.times ||
				settings->report.style.filter.cpus.count;

		TRY(settings->browses ? report_options_apply_to_browse(&settings->report, profile, &sampled)
				      : report_options_apply(&settings->report, profile,
							     settings->format == REPORT_TEXT));
		if (!profile->rows.count)
			log_note(had_rows ? "no sample of %s passes the filters" : "%s has no samples",
				 input);
	}
	if (settings->browses && profile->rows.count)
		return browse(settings, input, &stored, sampled);
	TRY(open_output(settings, input, call));
	if (settings->format == REPORT_TEXT)
		return write_text(settings, profile);
	write_other_form(settings->format, profile, folded_event, input);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct report_settings settings = { .report = REPORT_OPTIONS_DEFAULT, .annotation.source = true };
	AUTO_STRVEC strvec typed = { 0 };
	struct error *err = options_parse_typed(&report_command, call, &settings, &typed);

	drop_unused_defaults(&settings, &typed);
	if (!err && !call->finished)
		err = check_settings(&settings) ?: choose_interface(&settings) ?: report(&settings, call);
	report_options_free(&settings.report);
	return err;
}

const struct command report_command = {
	.name = "report",
	.summary = "show where a recording's time went",
	.description = "Adds a recording up by the sort keys, and prints the rows with their call graphs as "
		       "`perf report --stdio` does. On a terminal it opens the browser of `tally top` "
		       "instead. It also writes folded stacks, JSON, pprof and a flame graph. It reads "
		       "tally.data unless -i names another file, which may be any program's pprof file.\n\n"
		       "  tally report --sort cgroup,comm,sym\n"
		       "  tally report --no-children -g fractal,2\n"
		       "  tally report --since 10m --until 5m --container web\n"
		       "  tally report --format html -o profile.html",
	.options = options,
	.run = run,
};

#include "base/text.h"
#include "cli/browser_options.h"
#include "cli/filter_options.h"
#include "cli/history_options.h"
#include "cli/input_options.h"
#include "cli/output.h"
#include "cli/report_options.h"
#include "cmd/commands.h"
#include "model/rewrite.h"
#include "out/browser.h"
#include "out/listing_write.h"
#include "out/report_books.h"
#include "out/terminal.h"
#include "store/load.h"
#include "store/perfdata_profile.h"
#include "sym/annotator.h"
#include "sym/profile_lookup.h"

enum colouring {
	COLOUR_AUTO,
	COLOUR_ALWAYS,
	COLOUR_NEVER,
};

static const char *const format_names[] = { "text", "json", "html", NULL };
static const char *const share_names[] = { "local-period", "global-period", "local-hits", "global-hits",
					   NULL };

struct annotate_settings {
	const char *input, *output, *event, *symbol, *times;
	enum colouring colouring;
	enum interface interface;
	bool force, browses, skip_empty;
	struct filter filter;
	struct history_options history;
	char *name; /* of what was read */
	struct annotator_options annotator;
	struct listing_plan listing;
};

static struct error *parse_colouring(void *field, const char *value, bool negated)
{
	static const char *const names[] = { "auto", "always", "never", NULL };

	return options_choose(names, negated ? "never" : value ?: "always", field);
}

#define OPTION_SETTINGS struct annotate_settings
static const struct option options[] = {
	OPT_RECORDING(input),
	OPT_INCLUDE(history, history_option_rows),
	OPT_FORCE(force),
	OPT_INCLUDE(interface, interface_option_rows),
	OPT_CHOICE(0, "format", listing.format, "FORMAT", format_names, "text, json or html"),
	OPT_STRING('o', "output", output, "FILE", "write to this file"),
	OPT_STRING('s', "symbol", symbol, "NAME", "only this function"),
	OPT_INCLUDE(filter, filter_option_rows),
	OPT_CALLBACK(0, "comms", filter.comms, "NAME,...", filter_parse_names, "only these commands"),
	OPT_CALLBACK('C', "cpu", filter.cpus, "LIST", filter_parse_cpus, "only these CPUs"),
	OPT_STRING(0, "time", times, "RANGES", "of a perf.data: START,STOP in seconds, 10%/2 or 0%-10%"),
	OPT_STRING('e', "event", event, "EVENT", "only this event"),
	OPT_CALLBACK(0, "group", listing.group, NULL, report_parse_choice, "show events side by side"),
	OPT_FLAG(0, "skip-empty", skip_empty, "leave out events without samples, as is always done"),
	OPT_CALLBACK(0, "percent-limit", listing.least_share, "PERCENT", filter_parse_limit,
		     "leave out functions below this share"),
	OPT_FLAG(0, "skip-missing", listing.skip_missing, "say nothing of functions whose code is not found"),
	OPT_CHOICE(0, "percent-type", listing.style.shares, "TYPE", share_names,
		   "local- (of the function) or global-, then period or hits"),
	OPT_FLAG('n', "show-nr-samples", listing.style.show_samples, "show samples in place of shares"),
	OPT_FLAG(0, "show-total-period", listing.style.show_period, "show periods in place of shares"),
	OPT_FLAG(0, "source", listing.style.source, "put source lines between the instructions (default)"),
	OPT_FLAG('l', "print-line", listing.style.print_lines, "add the shares up by source line"),
	OPT_FLAG('P', "full-paths", listing.style.full_paths, "do not shorten paths"),
	OPT_FLAG(0, "asm-raw", listing.style.raw, "show each instruction's bytes"),
	OPT_CALLBACK(0, "stdio-color", colouring, "WHEN", parse_colouring, "always, never or auto",
		     .value_optional = true),
	OPT_FLAG(0, "no-demangle", annotator.mangled, "show names as symbol tables have them"),
	OPT_KALLSYMS(annotator.code.files.kallsyms),
	OPT_READABLE(0, "symfs", annotator.code.files.symfs, "FOLDER",
		     "look for binaries, debug files and sources under this folder"),
	OPT_INCLUDE(annotator, annotator_option_rows),
	OPT_VERBOSITY,
	OPT_REFUSED('D', "dump-raw-trace", "Use `tally report -D`."),
	OPT_REFUSED('m', "modules", "Modules' code is always read from the kernel's memory."),
	OPT_REFUSED(0, "addr2line", "tally reads source lines itself."),
	OPT_REFUSED(0, "data-type", NULL),
	OPT_REFUSED(0, "demangle-kernel", NULL),
	OPT_REFUSED(0, "gtk", "Use --format html to browse."),
	OPT_REFUSED(0, "insn-stat", NULL),
	OPT_REFUSED(0, "itrace", NULL),
	OPT_REFUSED(0, "objdump", "tally disassembles with capstone."),
	OPT_REFUSED(0, "stdio2", "Use --stdio, which also shows IPC and cycles."),
	OPT_REFUSED(0, "type-stat", NULL),
	OPT_END,
};

static struct error *complete_settings(struct annotate_settings *settings, char **words)
{
	struct annotator_options *annotator = &settings->annotator;

	if (words[0] && (words[1] || settings->symbol))
		return error_remedy(error_new(EINVAL, "annotate takes one symbol"),
				    "Name several with -S A,B.");
	TRY(annotator_options_check(annotator));
	bool is_for_text = settings->listing.format != LISTING_TEXT || settings->output ||
			   settings->listing.style.print_lines || settings->colouring;

	TRY(interface_choose(settings->interface, is_for_text ? "--format, -o, -l or --stdio-color" : NULL,
			     &settings->browses));
	settings->browses = settings->browses && terminal_is_usable();
	settings->symbol = settings->symbol ?: words[0];
	if (settings->symbol)
		vec_push(&settings->filter.symbols, mem_string(settings->symbol));
	annotator->sources.symfs = annotator->code.files.symfs;
	annotator->texts = settings->listing.style.source || settings->browses;
	annotator->lines = annotator->texts || settings->listing.style.print_lines;
	settings->listing.style.colour = settings->colouring == COLOUR_AUTO
						 ? !settings->output && isatty(STDOUT_FILENO)
						 : settings->colouring == COLOUR_ALWAYS;
	return NULL;
}

static struct error *load(struct annotate_settings *settings, struct stored *stored)
{
	struct code_search *code = &settings->annotator.code;
	const strvec no_keys = { 0 };
	const struct profile_wishes wishes = { .replay = { .symfs = code->files.symfs,
							   .kallsyms = code->files.kallsyms,
							   .times = settings->times,
							   .filter = &settings->filter,
							   .keeps_code = true },
					       .keys = &no_keys,
					       .branches = true };
	struct history_query query = {
		.force = settings->force,
		.coarsening = { .no_callers = true, .no_tasks = true, .filter = &settings->filter }
	};

	TRY(history_options_load(&settings->history, settings->input, query, stored, &settings->name));
	settings->listing.title = settings->input = settings->name;
	if (!stored->stream && settings->times)
		return error_remedy(error_new(EINVAL, "--time needs each sample, and %s holds only sums",
					      settings->input),
				    "Record with --stream.");
	if (stored->stream) {
		TRY(perfdata_profile(stored->stream, &wishes, &stored->profile));
		load_code_search(stored, code);
	}
	if (settings->event)
		TRY(rewrite_keep_event(stored->profile, settings->event));
	return settings->filter.cpus.count ? report_layout_check_cpus(stored->profile) : NULL;
}

static struct error *choose_samples(const struct annotate_settings *settings, const struct stored *stored)
{
	struct profile *profile = stored->profile;
	struct nearest_name nearest = { .typed = settings->symbol };
	size_t loaded = profile->rows.count;
	/* These have been applied in loading. */
	bool is_part = settings->event || settings->times || settings->filter.cpus.count;

	if (!loaded && !is_part)
		return error_new(ENODATA, "%s has no samples", settings->input);
	filter_rows_by_labels(&settings->filter, profile);
	size_t labelled = profile->rows.count;

	is_part = is_part || labelled < loaded || settings->filter.files.count;
	profile_lookup(profile, &(struct lookup_options){ .files = settings->annotator.code.files,
							  .named = stored->stream });
	if (settings->annotator.mangled)
		rewrite_mangle(profile);
	filter_rows_and_blocks(&settings->filter, profile);
	if (profile->rows.count || profile->branches.count)
		return NULL;
	if (!settings->symbol || !labelled)
		return error_new(ENODATA, "no sample of %s passes the filters", settings->input);
	vec_for_each(function, &profile->functions)
		nearest_name_offer(&nearest, profile_text(profile, function->name));
	struct error *err = error_new(ENODATA, "no sample of %s%s is in %s itself", settings->input,
				      is_part ? " that passes the filters" : "", settings->symbol);

	if (nearest.best && !text_equal(nearest.best, settings->symbol))
		return error_remedy(err, "Did you mean %s?", nearest.best);
	return error_remedy(err, "`tally report --no-children` lists the functions that have samples.");
}

/* It opens on the hottest function, with the list of the others behind it. */
static struct error *browse(const struct annotate_settings *settings, const struct profile *profile)
{
	const struct report_style style = { .sort = "dso,symbol",
					    .children = CHOICE_OFF,
					    .group = settings->listing.group,
					    .percent_limit = settings->listing.least_share };
	const struct browser_plan plan = { .command = "annotate",
					   .subject = settings->input,
					   .style = &style,
					   .annotator = &settings->annotator,
					   .annotation = &settings->listing.style,
					   .starts_in_code = true };

	return browser_run(&plan, (struct browsed){ profile, profile });
}

static struct error *annotate(struct annotate_settings *settings, struct invocation *call)
{
	AUTO_VALUE(stored_free) struct stored stored = { 0 };
	AUTO(annotator_free) struct annotator *annotator = NULL;

	TRY(load(settings, &stored));
	TRY(choose_samples(settings, &stored));
	if (settings->browses)
		return browse(settings, stored.profile);
	/* Only a stack's leaf is used here, and an unfinished one has that. */
	vec_for_each(event, &stored.profile->events)
		event->unfinished = 0;
	report_books_note_gaps(stored.profile);
	TRY(annotator_new(stored.profile, &settings->annotator, &annotator));
	TRY(output_open(call, settings->output, (const char *[]){ settings->input, NULL }));
	return listing_write(stored.profile, annotator, &settings->listing, stdout);
}

static struct error *run(struct invocation *call)
{
	struct annotate_settings settings = { .listing.style.source = true };
	struct error *err = options_parse(&annotate_command, call, &settings);

	if (!err && !call->finished)
		err = complete_settings(&settings, call->words) ?: annotate(&settings, call);
	filter_free(&settings.filter);
	free(settings.name);
	return err;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "show the instructions and source lines where a recording's time went",
	.operands = "[SYMBOL]",
	.description = "Disassembles the functions that have samples, or the one that is named, and shows "
		       "each instruction's share beside its source line. With branch data it also shows the "
		       "IPC and cycles of each block. It reads tally.data unless -i names another file. On a "
		       "terminal it opens the browser of `tally top`.\n\n"
		       "  tally annotate -l parse_request\n"
		       "  tally annotate --percent-limit 1 --format html -o code.html",
	.options = options,
	.run = run,
};

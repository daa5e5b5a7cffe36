#include <sys/ioctl.h>

#include "base/file.h"
#include "cli/csv_options.h"
#include "cli/live_options.h"
#include "cmd/commands.h"
#include "live/stat.h"
#include "out/prog_table.h"
#include "out/terminal.h"

enum {
	DEFAULT_MS = 1000
};

struct progs_settings {
	struct prog_request programs;
	struct event_list events;
	struct stat_plan plan;
	struct prog_table_style style;
	bool is_live;
	bool has_printed;
	struct prog_survey survey;
};

#define OPTION_SETTINGS struct progs_settings
static const struct option options[] = {
	OPT_INCLUDE(programs, prog_option_rows),
	OPT_INCLUDE(events, event_option_rows),
	OPT_INT('I', "interval-print", plan.interval_ms, "MS", 1,
		"print a table for each interval of this length"),
	OPT_INT(0, "interval-count", plan.interval_count, "N", 1, "stop after this many intervals"),
	OPT_INT(0, "timeout", plan.timeout_ms, "MS", 1,
		"stop after this long; a single table covers 1000 by default"),
	OPT_INCLUDE(style.separator, separator_option_rows),
	OPT_FLAG('j', "json-output", style.json, "print JSON, one object a line"),
	OPT_VERBOSITY,
	OPT_END,
};

static void free_settings(struct progs_settings *settings)
{
	strvec_free(&settings->programs.selectors);
	event_list_free(&settings->events);
	prog_survey_free(&settings->survey);
}

static struct error *print_table(void *context, const struct counts *counts, u64 timestamp_ns)
{
	struct progs_settings *settings = context;
	struct prog_table table = { &settings->style, counts, &settings->survey, timestamp_ns,
				    !settings->has_printed };
	AUTO_STRBUF struct strbuf text = { 0 };
	struct winsize terminal;

	prog_survey_update(&settings->survey, counts);
	if (settings->is_live && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal)) {
		settings->style.lines = terminal.ws_row;
		settings->style.width = terminal.ws_col;
		strbuf_add(&text, CLEAR_SCREEN);
	}
	prog_table_add(&table, &text);
	settings->has_printed |= text.length > 0;
	if (!file_write_all(STDOUT_FILENO, text.text, text.length))
		return error_system(errno, "cannot write the table");
	return NULL;
}

static struct error *print_only_table(void *context, const struct counts *counts, int rounds)
{
	return print_table(context, counts, 0);
}

static void choose_timing(struct progs_settings *settings, bool has_command)
{
	struct stat_plan *plan = &settings->plan;

	settings->is_live =
		isatty(STDOUT_FILENO) && !settings->style.json && !settings->style.separator && !has_command;
	if (settings->is_live || plan->interval_count)
		plan->interval_ms = plan->interval_ms ?: DEFAULT_MS;
	if (!plan->interval_ms && !has_command)
		plan->timeout_ms = plan->timeout_ms ?: DEFAULT_MS;
}

static struct error *run(struct invocation *call)
{
	AUTO_VALUE(free_settings) struct progs_settings settings = { .plan.rounds = 1 };
	AUTO_VALUE(target_free) struct target target = { 0 };
	struct stat_plan *plan = &settings.plan;

	TRY(event_list_parse(&settings.events, "runs,run-time"));
	TRY(options_parse(&progs_command, call, &settings));
	if (call->finished)
		return NULL;
	TRY(csv_check_json(settings.style.separator, settings.style.json));
	if (!settings.programs.selectors.count)
		vec_push(&settings.programs.selectors, mem_string("all"));
	TRY(target_resolve(&(struct target_options){ .all_cpus = true }, call->words[0], &target));
	choose_timing(&settings, call->words[0]);
	settings.style.histogram = settings.programs.histogram;
	plan->request.events = &settings.events;
	plan->request.programs = &settings.programs;
	plan->target = &target;
	plan->command = call->words;
	plan->output = (struct stat_output){ print_table, print_only_table, &settings };
	return stat_run(plan, &call->exit_status);
}

const struct command progs_command = {
	.name = "progs",
	.summary = "show what each loaded BPF program costs, what it is attached to and who holds it",
	.operands = "[-- COMMAND [ARGUMENTS]]",
	.description =
		"Lists the BPF programs, costliest first. On a terminal the table is live; otherwise it "
		"covers one second, or the life of a command. By default it only reads the kernel's "
		"statistics. -e adds a column for each event, and puts probes on the programs.\n"
		"\n"
		"    tally progs\n"
		"    tally progs -b comm:cilium-agent -e cycles,instructions\n"
		"    tally progs -j -I 10000",
	.options = options,
	.runs_command = true,
	.run = run,
};

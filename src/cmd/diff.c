#include "base/log.h"
#include "base/text.h"
#include "cli/pager.h"
#include "cmd/commands.h"
#include "out/diff_text.h"
#include "out/flame_html.h"
#include "store/load.h"

enum diff_format {
	DIFF_TEXT,
	DIFF_HTML
};

static const char *const format_names[] = { "text", "html", NULL };

struct diff_settings {
	enum diff_format format;
	const char *output;
	const char *event;
	double units[DIFF_SIDES];
	bool children;
	bool force;
	struct diff_style style;
};

/* Reads a number that ends at `end_mark`, and moves past both. */
static bool take_number(const char **text, char end_mark, double least, double most, double *number)
{
	char *end;

	*number = strtod(*text, &end);
	if (end == *text || *end != end_mark)
		return false;
	*text = end + 1;
	return *number >= least && *number <= most;
}

static struct error *parse_units(void *field, const char *value, bool negated)
{
	double *units = field;
	const char *rest = value;

	units[DIFF_BEFORE] = units[DIFF_AFTER] = 0;
	if (negated || (take_number(&rest, ',', 1e-9, 1e18, &units[DIFF_BEFORE]) &&
			take_number(&rest, '\0', 1e-9, 1e18, &units[DIFF_AFTER])))
		return NULL;
	return error_remedy(error_new(EINVAL, "'%s' is not two positive numbers", value),
			    "Give the work done in each recording, as in --per 1200,1350.");
}

static struct error *parse_percent(void *field, const char *value, bool negated)
{
	const char *rest = negated ? "0" : value;

	if (!take_number(&rest, '\0', 0, 100, field))
		return error_new(EINVAL, "'%s' is not a number from 0 to 100", value);
	return NULL;
}

/* In perf, -o takes the number of the column to sort by. That must not quietly make a file. */
static struct error *parse_output(void *field, const char *value, bool negated)
{
	u64 column;

	if (value && text_to_u64(value, &column))
		return error_remedy(error_new(EINVAL, "perf's -o N, to sort by a column, is not supported"),
				    "For a file of that name, write -o ./%s.", value);
	*(const char **)field = value;
	return NULL;
}

#define OPTION_SETTINGS struct diff_settings
static const struct option options[] = {
	OPT_CALLBACK(0, "per", units, "N,M", parse_units,
		     "divide by the units of work done in each recording"),
	OPT_STRING('e', "event", event, "EVENT", "the event to compare, if not the first that both have"),
	OPT_FLAG(0, "children", children, "count a function's callees as part of it"),
	OPT_CALLBACK(0, "percent-limit", style.percent_limit, "PERCENT", parse_percent,
		     "leave out functions whose share is below this in both"),
	OPT_CHOICE(0, "format", format, "FORMAT", format_names,
		   "text, or html for a differential flame graph"),
	OPT_STRING('t', "field-separator", style.separator, "TEXT", "print CSV with this separator"),
	OPT_CALLBACK('o', "output", output, "FILE", parse_output, "write to this file"),
	OPT_FLAG('f', "force", force, "read files that belong to another user"),
	OPT_VERBOSITY,
	OPT_REFUSED('b', "baseline-only", NULL),
	OPT_REFUSED('c', "compute", "Each row has both the difference and the ratio."),
	OPT_REFUSED('C', "comms", NULL),
	OPT_REFUSED('d', "dsos", NULL),
	OPT_REFUSED('S', "symbols", NULL),
	OPT_REFUSED(0, "cpu", NULL),
	OPT_REFUSED(0, "pid", NULL),
	OPT_REFUSED(0, "tid", NULL),
	OPT_REFUSED('D', "dump-raw-trace", NULL),
	OPT_REFUSED('F', "formula", NULL),
	OPT_REFUSED('m', "modules", NULL),
	OPT_REFUSED('p', "period", "Each row has the period beside the share."),
	OPT_REFUSED('s', "sort", "Rows are always matched by container and function."),
	OPT_REFUSED(0, "cycles-hist", NULL),
	OPT_REFUSED(0, "kallsyms", NULL),
	OPT_REFUSED(0, "order", NULL),
	OPT_REFUSED(0, "percentage", NULL),
	OPT_REFUSED(0, "stream", NULL),
	OPT_REFUSED(0, "symfs", NULL),
	OPT_REFUSED(0, "time", NULL),
	OPT_END,
};

static struct error *check_settings(const struct diff_settings *settings, char **operands)
{
	const struct diff_style *style = &settings->style;

	if (operands[0] && operands[1] && operands[2])
		return error_new(EINVAL, "diff compares two recordings, and '%s' is a third", operands[2]);
	if (style->separator && (!*style->separator || strpbrk(style->separator, "\"\r\n")))
		return error_new(EINVAL,
				 "a field separator cannot be empty, or hold a quote or a line break");
	if (settings->format == DIFF_HTML && (style->separator || style->percent_limit || settings->children))
		return error_new(EINVAL,
				 "-t, --percent-limit and --children are for text, not for --format html");
	return NULL;
}

static struct error *write_diff(struct diff *diff, struct diff_settings *settings, struct invocation *call)
{
	if (settings->output && !text_equal(settings->output, "-") &&
	    !freopen(settings->output, "we", stdout))
		return error_system(errno, "cannot write %s", settings->output);
	if (settings->format == DIFF_HTML) {
		flame_html_write_diff(diff, stdout);
		return NULL;
	}
	settings->style.quiet = log_level < LOG_NOTE;
	diff_add_rows(diff, settings->children);
	pager_start(call);
	diff_text_write(diff, &settings->style, stdout);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct diff_settings settings = { 0 };
	AUTO(profile_free) struct profile *before = NULL;
	AUTO(profile_free) struct profile *after = NULL;

	TRY(options_parse(&diff_command, call, &settings));
	if (call->finished)
		return NULL;
	TRY(check_settings(&settings, call->words));
	AUTO_FREE char *previous = mem_format("%s.old", load_default_path());
	const char *before_path = call->words[0] ?: previous;
	const char *after_path = call->words[0] && call->words[1] ? call->words[1] : load_default_path();

	TRY(load_profile(before_path, settings.force, &before));
	TRY(load_profile(after_path, settings.force, &after));
	AUTO_DIFF struct diff diff = { .sides = {
					       { .path = before_path,
						 .profile = before,
						 .units = settings.units[DIFF_BEFORE] },
					       { .path = after_path,
						 .profile = after,
						 .units = settings.units[DIFF_AFTER] },
				       } };

	TRY(diff_match(&diff, settings.event));
	return write_diff(&diff, &settings, call);
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two recordings, function by function",
	.operands = "[BEFORE [AFTER]]",
	.description =
		"Shows how the CPU time of each function has changed, and marks changes that are within "
		"sampling noise. Functions are matched by container and name, so a restart or a rebuild "
		"compares cleanly. The files are tally.data.old and tally.data unless others are named.\n\n"
		"  tally diff old.data new.data --per 1200,1350\n"
		"  tally diff --format html -o diff.html",
	.options = options,
	.run = run,
};

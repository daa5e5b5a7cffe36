#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/csv_options.h"
#include "cli/filter_options.h"
#include "cli/history_options.h"
#include "cli/output.h"
#include "cmd/commands.h"
#include "out/diff_text.h"
#include "out/flame_html.h"
#include "out/report_books.h"
#include "model/report_layout.h"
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
	bool by_the_second;
	bool children;
	bool force;
	struct filter filter;
	struct history_options history, baseline; /* the second has no base of its own */
	struct diff_style style;
};

/* Reads a positive number that ends at `end_mark`, and moves past both. */
static bool take_number(const char **text, char end_mark, double *number)
{
	char *end;

	*number = strtod(*text, &end);
	if (end == *text || *end != end_mark)
		return false;
	*text = end + 1;
	return *number >= 1e-9 && *number <= 1e18;
}

static struct error *parse_units(void *field, const char *value, bool negated)
{
	double *units = field;
	const char *rest = value;

	units[DIFF_BEFORE] = units[DIFF_AFTER] = 0;
	if (negated ||
	    (take_number(&rest, ',', &units[DIFF_BEFORE]) && take_number(&rest, '\0', &units[DIFF_AFTER])))
		return NULL;
	return error_remedy(error_new(EINVAL, "'%s' is not two positive numbers", value),
			    "Give the work done in each recording, as in --per 1200,1350.");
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
	OPT_INCLUDE(history, history_option_rows),
	OPT_STRING(0, "baseline-since", baseline.since, "TIME",
		   "the window to compare it with (default the one just before)"),
	OPT_STRING(0, "baseline-until", baseline.until, "TIME", "that window's end (default as long after)"),
	OPT_CALLBACK(0, "per", units, "N,M", parse_units,
		     "divide by the units of work done in each recording"),
	OPT_STRING('e', "event", event, "EVENT", "the event to compare, if not the first that both have"),
	OPT_FLAG(0, "children", children, "count a function's callees as part of it"),
	OPT_CALLBACK(0, "percent-limit", style.percent_limit, "PERCENT", filter_parse_limit,
		     "leave out functions whose share is below this in both"),
	OPT_CALLBACK('C', "comms", filter.comms, "NAME,...", filter_parse_names, "only these commands"),
	OPT_CALLBACK(0, "cpu", filter.cpus, "LIST", filter_parse_cpus, "only these CPUs"),
	OPT_INCLUDE(filter, filter_option_rows),
	OPT_CHOICE(0, "format", format, "FORMAT", format_names,
		   "text, or html for a differential flame graph"),
	OPT_CALLBACK('t', "field-separator", style.separator, "TEXT", csv_parse_separator,
		     "print CSV with this separator"),
	OPT_CALLBACK('o', "output", output, "FILE", parse_output, "write to this file"),
	OPT_FLAG('f', "force", force, "read files that belong to another user"),
	OPT_VERBOSITY,
	OPT_REFUSED('b', "baseline-only", NULL),
	OPT_REFUSED('c', "compute", "Each row has both the difference and the ratio."),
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
	bool has_baseline_window = history_is_asked(&settings->baseline);

	if (operands[0] && operands[1] && operands[2] &&
	    (settings->format == DIFF_HTML || style->separator || settings->units[DIFF_BEFORE]))
		return error_new(EINVAL,
				 "--format html, -t and --per compare two recordings, and '%s' is a third",
				 operands[2]);
	if (!settings->history.since && (history_is_asked(&settings->history) || has_baseline_window))
		return error_remedy(
			error_new(EINVAL, "comparing windows of the history needs --since"),
			"`tally diff --since 10m` compares the last ten minutes with the ten before.");
	if (settings->history.since && operands[0] && (operands[1] || has_baseline_window))
		return error_new(EINVAL, "a window is compared with one recording or one other window");
	if (style->separator && !*style->separator)
		return error_new(EINVAL, "a field separator cannot be empty");
	if (settings->format == DIFF_HTML && (style->separator || style->percent_limit || settings->children))
		return error_new(EINVAL,
				 "-t, --percent-limit and --children are for text, not for --format html");
	return NULL;
}

/* The baseline, and then each that is compared with it. */
typedef VEC(struct history_sum) side_list;

static void write_diff(struct diff *diff, struct diff_settings *settings)
{
	if (settings->format == DIFF_HTML) {
		flame_html_write_diff(diff, stdout);
		return;
	}
	settings->style.quiet = log_level < LOG_NOTE;
	diff_add_rows(diff, settings->children);
	diff_text_write(diff, &settings->style, stdout);
}

static struct error *load_file(const struct diff_settings *settings, const char *path,
			       struct history_sum *side)
{
	side->title = mem_string(path);
	return load_profile(path, settings->force, &settings->filter, &side->profile);
}

static struct error *load_files(const struct diff_settings *settings, char **paths, side_list *sides)
{
	AUTO_FREE char *previous = mem_format("%s.old", load_default_path());

	TRY(load_file(settings, paths[0] ?: previous, vec_extend(sides, 1)));
	if (!paths[0] || !paths[1])
		return load_file(settings, load_default_path(), vec_extend(sides, 1));
	while (*++paths)
		TRY(load_file(settings, *paths, vec_extend(sides, 1)));
	return NULL;
}

/* With a gap in one window, its totals would look like a change. */
static void compare_by_the_second(struct diff_settings *settings, const struct history_sum *sides)
{
	double before = (double)sides[DIFF_BEFORE].profile->duration / NS_PER_SECOND;
	double after = (double)sides[DIFF_AFTER].profile->duration / NS_PER_SECOND;

	if (settings->units[DIFF_BEFORE] || !MIN(before, after) ||
	    MAX(before, after) < 1.005 * MIN(before, after))
		return;
	settings->units[DIFF_BEFORE] = before;
	settings->units[DIFF_AFTER] = after;
	settings->by_the_second = true;
	log_note("the windows differ in length, so values are for each second that was recorded");
}

static struct error *load_windows(struct diff_settings *settings, const char *path, struct history_sum *sides)
{
	struct history_query query = {
		.base = settings->history.base,
		.force = settings->force,
		.coarsening = { .code = CODE_BY_FUNCTION, .no_tasks = true, .filter = &settings->filter }
	};
	u64 now = clock_read(CLOCK_REALTIME);

	TRY(history_window_parse(&settings->history, now, &query.window));
	TRY(history_read(&query, &sides[DIFF_AFTER]));
	if (path) {
		TRY(load_file(settings, path, &sides[DIFF_BEFORE]));
	} else {
		TRY(history_baseline_parse(&settings->baseline, now, sides[DIFF_AFTER].span, &query.window));
		TRY(error_prefix(history_read(&query, &sides[DIFF_BEFORE]), "no baseline"));
		report_books_note_gaps(sides[DIFF_BEFORE].profile);
	}
	report_books_note_gaps(sides[DIFF_AFTER].profile);
	compare_by_the_second(settings, sides);
	return NULL;
}

static struct error *apply_filter(const struct filter *filter, const struct history_sum *side)
{
	bool had_rows = side->profile->rows.count;

	if (filter->cpus.count)
		TRY(error_prefix(report_layout_check_cpus(side->profile), "%s", side->title));
	filter_rows_by_labels(filter, side->profile);
	filter_rows_by_leaf(filter, side->profile);
	if (!side->profile->rows.count)
		log_note(had_rows ? "no sample of %s passes the filters" : "%s has no samples", side->title);
	return NULL;
}

static struct diff_side side_of(const struct diff_settings *settings, const struct history_sum *side,
				size_t which)
{
	return (struct diff_side){ .path = side->title,
				   .profile = side->profile,
				   .units = settings->units[which],
				   .by_the_second = settings->by_the_second };
}

static struct error *compare(struct diff_settings *settings, struct invocation *call, side_list *sides)
{
	AUTO_VEC VEC(const char *) inputs = { 0 };

	TRY(settings->history.since ? load_windows(settings, call->words[0], vec_extend(sides, DIFF_SIDES))
				    : load_files(settings, call->words, sides));
	vec_for_each(side, sides) {
		TRY(apply_filter(&settings->filter, side));
		vec_push(&inputs, side->title);
	}
	vec_push(&inputs, NULL);
	for (size_t after = DIFF_AFTER; after < sides->count; after++) {
		AUTO_DIFF struct diff diff = { .sides = { side_of(settings, sides->items, DIFF_BEFORE),
							  side_of(settings, &sides->items[after],
								  DIFF_AFTER) } };

		TRY(diff_match(&diff, settings->event));
		if (after == DIFF_AFTER)
			TRY(output_open(call, settings->output, inputs.items));
		else
			putchar('\n');
		write_diff(&diff, settings);
	}
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct diff_settings settings = { 0 };
	AUTO_VEC side_list sides = { 0 };
	struct error *err = options_parse(&diff_command, call, &settings);

	if (!err && !call->finished)
		err = check_settings(&settings, call->words) ?: compare(&settings, call, &sides);
	vec_for_each(side, &sides)
		history_sum_free(side);
	filter_free(&settings.filter);
	return err;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two recordings, function by function",
	.operands = "[BEFORE [AFTER...]]",
	.description =
		"Shows how the CPU time of each function has changed, and marks changes that are within "
		"sampling noise. Functions are matched by container and name, so a restart or a rebuild "
		"compares cleanly. The files are tally.data.old and tally.data unless others are named.\n\n"
		"  tally diff old.data new.data --per 1200,1350\n"
		"  tally diff --since 10m --baseline-since 1d10m\n"
		"  tally diff --format html -o diff.html",
	.options = options,
	.run = run,
};

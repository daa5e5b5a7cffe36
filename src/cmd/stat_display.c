#include "cmd/stat_display.h"

#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/csv_options.h"

static struct error *parse_cache_level(void *field, const char *value, bool negated)
{
	struct stat_view *view = CONTAINER_OF(field, struct stat_view, place);

	view->place = negated ? PLACE_MACHINE : PLACE_CACHE;
	view->cache_level = 0;
	if (!value)
		return NULL;
	if (strlen(value) != 2 || !strchr("Ll", value[0]) || !strchr("1234", value[1]))
		return error_new(EINVAL, "'%s' is not a cache level from L1 to L4", value);
	view->cache_level = value[1] - '0';
	return NULL;
}

#define OPTION_SETTINGS struct stat_view
const struct option stat_view_rows[] = {
	OPT_SELECT('A', "no-aggr", place, PLACE_CPU, "split the counts by CPU"),
	OPT_SELECT(0, "no-merge", place, PLACE_CPU, "the same as -A"),
	OPT_SELECT(0, "per-core", place, PLACE_CORE, "split the counts by physical core"),
	OPT_CALLBACK(0, "per-cache", place, "LEVEL", parse_cache_level,
		     "split the counts by cache, such as --per-cache=L2; by default the last level",
		     .value_attached = true),
	OPT_SELECT(0, "per-cluster", place, PLACE_CLUSTER, "split the counts by cluster of cores"),
	OPT_SELECT(0, "per-die", place, PLACE_DIE, "split the counts by die"),
	OPT_SELECT(0, "per-socket", place, PLACE_SOCKET, "split the counts by socket"),
	OPT_SELECT(0, "per-node", place, PLACE_NODE, "split the counts by NUMA node"),
	OPT_FLAG(0, "summary", summary, "print the totals after the intervals"),
	OPT_END,
};

#undef OPTION_SETTINGS
#define OPTION_SETTINGS struct stat_display
const struct option stat_display_rows[] = {
	OPT_FLAG(0, "no-csv-summary", style.no_csv_summary,
		 "leave out the word 'summary' on those totals in CSV"),
	OPT_INCLUDE(style.separator, separator_option_rows),
	OPT_FLAG('j', "json-output", style.json, "print JSON, one object a line"),
	OPT_FLAG('B', "big-num", style.big_numbers,
		 "group the digits of large numbers in text, as the locale does (the default)"),
	OPT_FLAG(0, "metric-only", style.metric_only, "print no counts, only a table of the metrics"),
	OPT_FLAG(0, "no-scale", style.no_scale, "print multiplexed counts as they are, not scaled up"),
	OPT_STRING('o', "output", path, "FILE", "print to this file, not to standard error"),
	OPT_INT(0, "log-fd", fd, "FD", 0, "print to this open descriptor, not to standard error"),
	OPT_FLAG(0, "append", append, "add to the output file rather than replace it"),
	OPT_END,
};

struct error *stat_display_open(struct stat_display *display)
{
	const struct stat_style *style = &display->style;
	time_t now = time(NULL);

	TRY(csv_check_json(style->separator, style->json));
	if (display->path && display->fd >= 0)
		return error_new(EINVAL, "-o and --log-fd each choose the output; give only one");
	if (!display->path || text_equal(display->path, "-")) {
		int fd = display->fd >= 0 ? display->fd : STDERR_FILENO;

		display->file = file_write_stream(fcntl(fd, F_DUPFD_CLOEXEC, 0));
		return display->file ? NULL : error_system(errno, "cannot write to descriptor %d", fd);
	}
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (display->append ? O_APPEND : O_TRUNC);

	display->file = file_write_stream(open(display->path, flags, DEFFILEMODE));
	if (!display->file)
		return error_system(errno, "cannot write to %s", display->path);
	/* perf's first lines, which its users' scripts skip. */
	if (!style->json && !style->per_cgroup)
		fprintf(display->file, "# started on %s\n", ctime(&now));
	return NULL;
}

/* Made on first use, when the events have their final names. */
static struct stat_printer *printer_of(struct stat_display *display, const struct counts *counts)
{
	if (!display->printer)
		display->printer = stat_printer_new(&display->style, counts->events, display->file);
	return display->printer;
}

static struct error *print_interval(void *context, const struct counts *counts, u64 timestamp_ns)
{
	struct stat_display *display = context;

	if (log_level == LOG_ERROR)
		return NULL;
	display->style.intervals = true;
	return stat_print_interval(printer_of(display, counts), counts, timestamp_ns);
}

static struct error *print_totals(void *context, const struct counts *counts, int rounds)
{
	struct stat_display *display = context;

	if (log_level == LOG_ERROR)
		return NULL;
	display->style.runs = rounds;
	/* A command that tally had to end has no times. */
	display->style.launched &= counts->user_ns || counts->system_ns;
	return stat_print_totals(printer_of(display, counts), counts);
}

struct stat_output stat_display_output(struct stat_display *display)
{
	return (struct stat_output){ print_interval, print_totals, display };
}

void stat_display_close(struct stat_display *display)
{
	stat_printer_free(display->printer);
	if (display->file)
		fclose(display->file);
}

#include "cli/history_options.h"

#include "base/clock.h"
#include "cli/moment.h"
#include "cli/units.h"
#include "store/history_writer.h"

static struct error *parse_size(void *field, const char *value, bool negated)
{
	*(u64 *)field = negated ? 0 : units_bytes(value);
	return negated || *(u64 *)field ? NULL
					: error_new(EINVAL, "'%s' is not a size such as 500M or 2G", value);
}

static struct error *parse_age(void *field, const char *value, bool negated)
{
	*(u64 *)field = negated ? 0 : units_ns(value);
	return negated || *(u64 *)field ? NULL
					: error_new(EINVAL, "'%s' is not a time such as 12h or 30d", value);
}

#define BASE_HELP "the history's folder (default /var/lib/tally, or ~/.local/state/tally)"

#define OPTION_SETTINGS struct history_plan
const struct option history_plan_options[] = {
	OPT_STRING(0, "base", base, "DIR", BASE_HELP),
	OPT_CALLBACK(0, "history-size", max_bytes, "SIZE", parse_size, "keep at most this much (default 1G)"),
	OPT_CALLBACK(0, "history-age", max_age, "TIME", parse_age, "keep it this long (default 7d)"),
	OPT_END,
};

#undef OPTION_SETTINGS
#define OPTION_SETTINGS struct history_options
const struct option history_option_rows[] = {
	OPT_STRING(0, "since", since, "TIME",
		   "read the history of `tally serve`, from 10m ago or from 13:05"),
	OPT_STRING(0, "until", until, "TIME", "up to this time (default now)"),
	OPT_STRING(0, "base", base, "DIR", BASE_HELP),
	OPT_END,
};

struct error *history_window_parse(const struct history_options *options, u64 now, struct time_window *out)
{
	const char *since = options->since, *until = options->until;
	struct time_window window = { 0, now };

	if (since)
		TRY(moment_parse(since, now, 0, &window.since));
	if (until)
		TRY(moment_parse(until, now, window.since, &window.until));
	if (window.since >= window.until)
		return error_remedy(error_new(EINVAL, "'%s' is not before '%s'", since, until ?: "now"),
				    "A window starts at its earlier time, as in --since 10m --until 5m.");
	*out = window;
	return NULL;
}

struct error *history_baseline_parse(const struct history_options *options, u64 now, struct time_window span,
				     struct time_window *window)
{
	struct time_window baseline = { .until = span.since };
	u64 length = span.until - span.since;

	if (options->since || options->until)
		TRY(history_window_parse(options, now, &baseline));
	if (!options->since)
		baseline.since = baseline.until - MIN(length, baseline.until);
	else if (!options->until)
		baseline.until = baseline.since + (window->until - window->since);
	/* Windows that only touch must not share the minute in which they do. */
	if (baseline.since < span.since && baseline.until <= window->since)
		baseline.until = MIN(baseline.until, span.since);
	*window = baseline;
	return NULL;
}

struct error *history_options_load(const struct history_options *options, const char *input,
				   struct history_query query, struct stored *out, char **name)
{
	struct history_sum sum;

	if (!history_is_asked(options)) {
		*name = mem_string(input ?: load_default_path());
		return load_stored(*name, query.force, out);
	}
	if (input)
		return error_remedy(
			error_new(EINVAL, "--since, --until and --base read the history, not %s", input),
			"For a part of a perf.data, use --time.");
	TRY(history_window_parse(options, clock_read(CLOCK_REALTIME), &query.window));
	query.base = options->base;
	TRY(history_read(&query, &sum));
	out->profile = sum.profile;
	*name = sum.title;
	return NULL;
}

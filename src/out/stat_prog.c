#include "out/stat_prog.h"

enum {
	BAR_WIDTH = 30,
	DOUBLING = 1 << PROG_BUCKET_BITS, /* buckets */
};

static const struct prog_amount *amount_of(const struct stat_line *line)
{
	const struct prog_amount *amount = line->row->cost ? &line->row->cost->amounts[line->index] : NULL;

	return amount && amount->method && (line->state == COUNT_MEASURED || line->state == COUNT_BELOW_NOISE)
		       ? amount
		       : NULL;
}

/* In the event's unit, and scaled up as its count is. */
static double as_count(const struct stat_page *page, const struct stat_line *line, double value)
{
	return value * line->event->scale *
	       (page->style->no_scale ? 1 : 100 / stat_running_percent(line->count));
}

/* What is about the whole program goes with its time, or else with the last event. */
static bool speaks_for_program(const struct stat_page *page, const struct stat_line *line)
{
	const struct event_list *list = page->counts->events;
	size_t first = 0;

	while (first + 1 < list->events.count && !event_is_program_time(&list->events.items[first]))
		first++;
	return line->row->cost && line->index == first;
}

void stat_prog_add_mark(const struct stat_page *page, const struct stat_line *line)
{
	const struct prog_amount *amount = amount_of(line);

	if (!amount)
		return;
	strbuf_format(page->out, " [%s", prog_method_names[amount->method]);
	if (amount->variance > 0) {
		strbuf_add(page->out, " +-");
		number_add_fixed(page->out, 100 * prog_amount_error(amount), 1, page->numbers);
		strbuf_add_char(page->out, '%');
	}
	if (page->style->verbose && line->event->tool != EVENT_TOOL_RUNS) {
		strbuf_add(page->out, ", raw ");
		number_add_fixed(page->out, as_count(page, line, amount->gross),
				 stat_count_decimals(line->event), page->numbers);
	}
	strbuf_add_char(page->out, ']');
}

static void add_number(struct strbuf *out, const char *key, bool known, double value, int decimals)
{
	strbuf_format(out, "\"%s\" : %s", key, known ? "" : "null");
	if (known)
		number_add_fixed(out, value, decimals, NULL);
	strbuf_add(out, ", ");
}

static void add_buckets(struct strbuf *out, const struct prog_histogram *histogram)
{
	const char *before = "";

	strbuf_add(out, histogram ? "\"histogram\" : [" : "\"histogram\" : null");
	for (u32 i = 0; histogram && i < PROG_BUCKETS; i++)
		if (histogram->buckets[i])
			strbuf_format(out, "%s[%llu, %llu]", MOVE_LEAVING(before, ", "), prog_bucket_start(i),
				      histogram->buckets[i]);
	strbuf_add(out, histogram ? "], " : ", ");
}

static void add_program_keys(struct strbuf *out, const struct prog_cost *cost, bool histogram)
{
	double ns = 0;
	bool known = prog_cost_hook_per_run(cost, &ns);

	add_number(out, "hook-ns-per-run", known, ns, 1);
	add_number(out, "recursion-misses", true, cost->misses, 0);
	if (!histogram)
		return;
	for (const struct prog_quantile *each = prog_quantiles; each->key; each++) {
		known = prog_histogram_quantile(cost->histogram, each->share, &ns);
		add_number(out, each->key, known, ns, 0);
	}
	add_buckets(out, cost->histogram);
}

void stat_prog_add_keys(const struct stat_page *page, const struct stat_line *line)
{
	const struct prog_amount *amount = amount_of(line);
	int decimals = stat_count_decimals(line->event) ? MACHINE_DECIMALS : 0;

	if (amount) {
		strbuf_format(page->out, "\"method\" : \"%s\", ", prog_method_names[amount->method]);
		add_number(page->out, "raw-value", true, as_count(page, line, amount->gross), decimals);
		add_number(page->out, "noise", true, as_count(page, line, amount->noise), decimals);
		if (amount->method == PROG_METHOD_SAMPLING)
			add_number(page->out, "pcnt-error", amount->variance > 0,
				   100 * prog_amount_error(amount), 2);
	} else if (line->row->cost) {
		strbuf_add(page->out, "\"method\" : null, ");
	}
	if (speaks_for_program(page, line))
		add_program_keys(page->out, line->row->cost, page->style->histogram);
}

static void add_figure(const struct stat_page *page, struct stat_line line, double value, int decimals,
		       const char *unit)
{
	line.figure = &(struct stat_figure){ value, decimals, "", unit, NULL };
	page->format->add_figure_line(page, &line);
}

/* Starts a line of text whose words go in the column of the figures. */
static void start_remark(const struct stat_page *page, const struct stat_line *line)
{
	stat_text_start_figure_line(page, line);
	strbuf_add(page->out, " # ");
}

static u64 runs_in_doubling(const struct prog_histogram *histogram, u32 first)
{
	u64 runs = 0;

	for (u32 i = first; i < first + DOUBLING; i++)
		runs += histogram->buckets[i];
	return runs;
}

static void add_bars(const struct stat_page *page, const struct stat_line *line,
		     const struct prog_histogram *histogram)
{
	u32 first = PROG_BUCKETS, last = 0;
	u64 most = 0;

	for (u32 i = 0; i < PROG_BUCKETS; i += DOUBLING) {
		u64 runs = runs_in_doubling(histogram, i);

		most = MAX(most, runs);
		first = runs ? MIN(first, i) : first;
		last = runs ? i : last;
	}
	for (u32 i = first; i <= last; i += DOUBLING) {
		u64 runs = runs_in_doubling(histogram, i);

		start_remark(page, line);
		strbuf_format(page->out, "from %10llu ns %10llu ", prog_bucket_start(i), runs);
		strbuf_repeat(page->out, '@', (long)((runs * BAR_WIDTH + most - 1) / most));
		strbuf_add_char(page->out, '\n');
	}
}

static void add_program_lines(const struct stat_page *page, const struct stat_line *line)
{
	const struct prog_cost *cost = line->row->cost;
	bool is_text = page->format == &stat_text_format;
	double ns;

	if (prog_cost_hook_per_run(cost, &ns)) {
		add_figure(page, *line, ns, 0, "ns per run in its hook (estimate)");
	} else if (is_text && cost->runs > 0) {
		start_remark(page, line);
		strbuf_add(page->out, "its hook's cost is left out\n");
	}
	if (cost->misses > 0)
		add_figure(page, *line, cost->misses, 0, "runs skipped by the kernel");
	for (const struct prog_quantile *each = prog_quantiles; each->key; each++)
		if (prog_histogram_quantile(cost->histogram, each->share, &ns))
			add_figure(page, *line, ns, 0, each->unit);
	if (is_text && cost->histogram)
		add_bars(page, line, cost->histogram);
}

void stat_prog_add_lines(const struct stat_page *page, const struct stat_line *line)
{
	const struct prog_amount *amount = amount_of(line);

	if (page->format == &stat_json_format)
		return;
	if (amount && line->state == COUNT_BELOW_NOISE) {
		double runs = line->row->cost->runs;

		add_figure(page, *line, as_count(page, line, amount->noise) / MAX(runs, 1), 2,
			   runs > 0 ? "per run at most" : "at most");
	}
	/* CSV has no field for the method, so a line of its own marks an estimate. */
	if (amount && amount->variance > 0 && page->format == &stat_csv_format)
		add_figure(page, *line, 100 * prog_amount_error(amount), 2, "% sampling error");
	if (speaks_for_program(page, line))
		add_program_lines(page, line);
}

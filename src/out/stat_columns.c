#include "out/stat_columns.h"

#include "base/escape.h"
#include "base/text.h"

#define TITLE_WIDTH 8 /* a longer title is broken in two */

static bool is_text(const struct stat_page *page)
{
	return page->format == &stat_text_format;
}

static bool add_count(const struct stat_page *page, const struct stat_column *column,
		      const struct counts_row *row)
{
	const struct event *event = &page->counts->events->events.items[column->event];
	int decimals = stat_count_decimals(event);

	if (counts_state(row, column->event) != COUNT_MEASURED)
		return false;
	stat_add_count(page, event, &row->values[column->event],
		       decimals && !is_text(page) ? MACHINE_DECIMALS : decimals);
	return true;
}

static bool add_fixed(const struct stat_page *page, double value, int decimals, const char *suffix_in_text)
{
	number_add_fixed(page->out, value, decimals, page->numbers);
	if (is_text(page))
		strbuf_add(page->out, suffix_in_text);
	return true;
}

static bool add_spread(const struct stat_page *page, const struct stat_column *column,
		       const struct counts_row *row)
{
	return counts_state(row, column->event) == COUNT_MEASURED &&
	       add_fixed(page, 100 * row->values[column->event].spread, 2, "%");
}

/* In text a rate has three digits, as in 950, 1.25K or 33.1M. */
static bool add_figure(const struct stat_page *page, const struct stat_column *column,
		       const struct counts_row *row)
{
	const char *unit = column->metric->definition->unit;
	double value;

	if (!metrics_evaluate(page->metrics, column->metric, page->counts, row, &value))
		return false;
	if (!is_text(page))
		return add_fixed(page, value, MAX(metric_decimals(column->metric, value), MACHINE_DECIMALS),
				 "");
	if (unit[0] != '/' || column->metric->planned)
		return add_fixed(page, value, metric_decimals(column->metric, value),
				 unit[0] == '%' ? "%" : "");
	const char *prefix = number_shorten(&value);

	return add_fixed(page, value, value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, prefix);
}

/* Of the event that was counted for the least part of its time. */
static double running_percent(const struct counts *counts, const struct counts_row *row)
{
	double least = 100;

	for (size_t i = 0; i < counts->events->events.count; i++)
		least = MIN(least, stat_running_percent(&row->values[i]));
	return least;
}

static bool add_running(const struct stat_page *page, const struct stat_column *column,
			const struct counts_row *row)
{
	return add_fixed(page, running_percent(page->counts, row), 2, "%");
}

static bool add_duration(const struct stat_page *page, s64 ns)
{
	if (ns < 0)
		return false;
	if (is_text(page))
		return add_fixed(page, (double)ns / 1e6, 1, "");
	number_add_whole(page->out, ns, NULL);
	return true;
}

static bool add_waiting(const struct stat_page *page, const struct stat_column *column,
			const struct counts_row *row)
{
	return add_duration(page, row->starvation.waiting_ns);
}

static bool add_throttled(const struct stat_page *page, const struct stat_column *column,
			  const struct counts_row *row)
{
	return add_duration(page, row->starvation.throttled_ns);
}

static bool add_limit(const struct stat_page *page, const struct stat_column *column,
		      const struct counts_row *row)
{
	double cpus = row->starvation.limit_cpus;

	if (cpus < 0)
		return false;
	if (cpus > 0)
		return add_fixed(page, cpus, is_text(page) && cpus >= 0.01 ? 2 : 3, "");
	strbuf_add(page->out, page->format == &stat_json_format ? "\"none\"" : "none");
	return true;
}

/* The kernel's clock for pressure is not read at the very moment that ours is, so it can run over. */
static bool add_pressure(const struct stat_page *page, const struct stat_column *column,
			 const struct counts_row *row)
{
	s64 ns = row->starvation.pressure_ns;

	if (ns < 0 || !page->counts->elapsed_ns)
		return false;
	return add_fixed(page, MIN(100 * (double)ns / (double)page->counts->elapsed_ns, 100), 1, "%");
}

static bool has_key(const stat_columns *columns, const char *key)
{
	static const char *const owner_keys[] = { "interval", "cgroup",	   "container", "container-id",
						  "pod",      "namespace", "cpu",	"cpus",
						  "core",     "cache",	   "cluster",	"die",
						  "socket",   "node",	   "thread",	"prog" };

	for (size_t i = 0; i < ARRAY_SIZE(owner_keys); i++)
		if (text_equal(key, owner_keys[i]))
			return true;
	vec_for_each(column, columns)
		if (text_equal(column->key, key))
			return true;
	return false;
}

/* A key that is taken gets "#2", and so on. */
static void add_column(stat_columns *columns, const char *key, const char *title, struct stat_column column)
{
	column.key = mem_string(key);
	for (int copy = 2; has_key(columns, column.key); copy++) {
		free(column.key);
		column.key = mem_format("%s#%d", key, copy);
	}
	column.title = mem_string(title);
	vec_push(columns, column);
}

/* Breaks a long title after the last hyphen, or at the last space, of its first half or so. */
static void add_broken_title(struct strbuf *title, const char *text)
{
	size_t length = strlen(text), best = 0;

	for (size_t i = 1; length > TITLE_WIDTH && i + 1 < length; i++)
		if (strchr("- :_/", text[i]) && (!best || MAX(i, length - i) < MAX(best, length - best)))
			best = i;
	if (best) {
		strbuf_add_bytes(title, text, best + (text[best] != ' '));
		strbuf_add_char(title, '\n');
		text += best + 1;
	}
	strbuf_add(title, text);
}

static void add_named_column(stat_columns *columns, const char *key, const char *unit,
			     struct stat_column column)
{
	AUTO_STRBUF struct strbuf name = {};
	AUTO_STRBUF struct strbuf title = {};

	escape_terminal(&name, key);
	if (*unit) {
		strbuf_format(&title, "%s\n", strbuf_text(&name));
		escape_terminal(&title, unit);
	} else {
		add_broken_title(&title, strbuf_text(&name));
	}
	add_column(columns, key, strbuf_text(&title), column);
}

static void add_figure_column(stat_columns *columns, const struct stat_page *page, struct stat_column column)
{
	const struct event *event = &page->counts->events->events.items[column.metric->event];
	const struct metric_definition *definition = column.metric->definition;

	column.add_cell = add_figure;
	if (column.metric->planned) {
		/* Each cell has its own percent sign. */
		add_named_column(columns, column.metric->planned->name,
				 text_equal(definition->unit, "%") ? "" : definition->unit, column);
		return;
	}
	AUTO_FREE char *key = definition->unit[0] == '/' ? mem_format("%s%s", event->name, definition->unit)
							 : mem_string(definition->name);
	AUTO_STRBUF struct strbuf title = {};

	/* A rate says what it is of only by standing beside its count. */
	if (page->style->metric_only &&
	    (definition->unit[0] == '/' || text_equal(definition->name, "per_run"))) {
		escape_terminal(&title, event->name);
		strbuf_format(&title, "\n%s", definition->unit);
	} else
		add_broken_title(&title, text_after(definition->unit, "% ") ?: definition->unit);
	add_column(columns, key, strbuf_text(&title), column);
}

static void add_event_columns(stat_columns *columns, const struct stat_page *page, size_t index)
{
	const struct event *event = &page->counts->events->events.items[index];
	struct stat_column column = { .event = index,
				      .is_idle = stat_columns_unsupported(page->counts, index) };

	column.add_cell = add_count;
	add_named_column(columns, event->name, event->unit, column);
	if (page->style->runs > 1) {
		AUTO_FREE char *key = mem_format("%s variance", event->name);

		column.add_cell = add_spread;
		add_column(columns, key, "+-", column);
	}
	vec_for_each(metric, &page->metrics->list) {
		column.metric = metric;
		if (metric->event == index && !metric->planned)
			add_figure_column(columns, page, column);
	}
}

/* Those that were asked for, or under --metric-only without any, those that `stat` shows unasked. */
static void add_metric_columns(stat_columns *columns, const struct stat_page *page)
{
	bool wants_unasked = page->style->metric_only && !page->style->metrics;

	vec_for_each(metric, &page->metrics->list) {
		struct stat_column column = {
			.metric = metric,
			.is_idle = wants_unasked && stat_columns_unsupported(page->counts, metric->event),
		};

		if (metric->planned || wants_unasked)
			add_figure_column(columns, page, column);
	}
}

static bool is_multiplexed(const struct counts *counts)
{
	vec_for_each(row, &counts->rows)
		if (!(*row)->hidden && running_percent(counts, *row) < 100)
			return true;
	return false;
}

stat_columns stat_columns_new(const struct stat_page *page)
{
	stat_columns columns = {};

	for (size_t i = 0; i < page->counts->events->events.count && !page->style->metric_only; i++)
		add_event_columns(&columns, page, i);
	add_metric_columns(&columns, page);
	add_column(&columns, "pcnt-running", "time\ncounted",
		   (struct stat_column){ .add_cell = add_running, .is_idle = !is_multiplexed(page->counts) });
	if (page->style->metric_only)
		return columns;
	add_column(&columns, "waiting-ns", "waiting\nmsec", (struct stat_column){ .add_cell = add_waiting });
	add_column(&columns, "limit-cpus", "limit\nCPUs", (struct stat_column){ .add_cell = add_limit });
	add_column(&columns, "throttled-ns", "throttled\nmsec",
		   (struct stat_column){ .add_cell = add_throttled });
	add_column(&columns, "pcnt-pressure", "CPU\npressure",
		   (struct stat_column){ .add_cell = add_pressure });
	return columns;
}

void stat_columns_free(stat_columns *columns)
{
	vec_for_each(column, columns) {
		free(column->key);
		free(column->title);
	}
	vec_free(columns);
}

bool stat_columns_unsupported(const struct counts *counts, size_t event)
{
	vec_for_each(row, &counts->rows)
		if ((*row)->values[event].state != COUNT_ABSENT)
			return (*row)->values[event].state == COUNT_NOT_SUPPORTED;
	return false;
}

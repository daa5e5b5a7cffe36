#include "serve/metrics.h"

#include <math.h>
#include <pthread.h>

#include "base/text.h"
#include "out/prometheus.h"
#include "serve/series.h"

/* Scrapes that come this close together share a read. */
#define FRESH_ENOUGH (50 * NS_PER_MS)
/* A little more than the usual scrape interval, so that a scraped agent reads only for its scrapes. */
#define STALE ((WATCH_READ_SECONDS + 1) * NS_PER_SECOND)

struct column {
	char *name, *help;
	void (*add)(struct prometheus_metric *metric, const struct series *series, size_t event);
	size_t event; /* or for all of them, their number */
};

struct section {
	struct series_table table;
	VEC(struct column) columns;
};

struct metrics_page {
	struct watch *watch;
	pthread_mutex_t lock;
	struct section sections[WATCH_SAMPLES]; /* by the parts that count */
	u64 read_at;
	size_t last_size;
};

static void add_count(struct prometheus_metric *metric, const struct series *series, size_t event)
{
	if (series->values[event].state == COUNT_MEASURED)
		prometheus_whole(metric, series->labels, series->values[event].scaled);
}

static void add_time(struct prometheus_metric *metric, const struct series *series, size_t event)
{
	if (series->values[event].state == COUNT_MEASURED)
		prometheus_seconds(metric, series->labels, series->values[event].scaled);
}

static void add_counted(struct prometheus_metric *metric, const struct series *series, size_t events)
{
	double least = 1;

	for (const struct count *count = series->values; count < series->values + events; count++)
		if (count->raw.enabled)
			least = MIN(least, (double)count->raw.running / (double)count->raw.enabled);
	prometheus_real(metric, series->labels, least);
}

static void add_duration(struct prometheus_metric *metric, const struct series *series, s64 ns)
{
	if (ns >= 0)
		prometheus_seconds(metric, series->labels, ns);
}

static void add_waiting(struct prometheus_metric *metric, const struct series *series, size_t event)
{
	add_duration(metric, series, series->starvation.waiting_ns);
}

static void add_throttled(struct prometheus_metric *metric, const struct series *series, size_t event)
{
	add_duration(metric, series, series->starvation.throttled_ns);
}

static void add_pressure(struct prometheus_metric *metric, const struct series *series, size_t event)
{
	add_duration(metric, series, series->starvation.pressure_ns);
}

static void add_limit(struct prometheus_metric *metric, const struct series *series, size_t event)
{
	double cpus = series->starvation.limit_cpus;

	if (cpus >= 0 && series->living_at == series->seen_at)
		prometheus_real(metric, series->labels, cpus > 0 ? cpus : INFINITY);
}

static const struct column starvation_columns[] = {
	{ "waiting_seconds_total", "Time that the cgroup's own tasks were runnable but not running.",
	  add_waiting, 0 },
	{ "throttled_seconds_total",
	  "Time held back by the CPU limit, summed over CPUs, of the cgroup that sets it.", add_throttled,
	  0 },
	{ "pressure_seconds_total",
	  "Wall time in which some task of the cgroup, or of one below it, waited for a CPU.", add_pressure,
	  0 },
	{ "limit_cpus", "The tightest CPU limit on the cgroup or an ancestor; +Inf if there is none.",
	  add_limit, 0 },
};

/* Copies the texts of `column`. */
static struct error *add_column(struct section *section, enum watch_part part, struct column column)
{
	struct strbuf name = { 0 };

	strbuf_add(&name, part == WATCH_CGROUPS ? "tally_cgroup_" : "tally_bpf_program_");
	prometheus_name(&name, column.name);
	column.name = strbuf_take(&name);
	column.help = mem_string(column.help);
	vec_push(&section->columns, column);
	for (size_t i = 0; i + 1 < section->columns.count; i++)
		if (text_equal(section->columns.items[i].name, column.name))
			return error_remedy(
				error_new(EINVAL, "two events would both be the metric %s", column.name),
				"Drop one, or name it, as in cpu/event=0x3c,name=ticks/.");
	return NULL;
}

static struct error *add_event_column(struct section *section, enum watch_part part,
				      const struct event *event, size_t index)
{
	bool is_time = event_is_program_time(event);
	const char *stem = !is_time ? event->name : part == WATCH_CGROUPS ? "cpu" : "run";
	AUTO_FREE char *name = mem_format("%s%s_total", stem, is_time ? "_seconds" : "");
	AUTO_STRBUF struct strbuf help = { 0 };

	strbuf_add(&help, is_time ? "CPU time" : "Count of ");
	prometheus_name(&help, is_time ? "" : event->name);
	strbuf_add(&help, part == WATCH_CGROUPS
				  ? " of the cgroup's own tasks, without its children's."
				  : " of the program; an estimate if its counted ratio is below 1.");
	return add_column(section, part,
			  (struct column){ name, help.text, is_time ? add_time : add_count, index });
}

static struct error *choose_columns(struct section *section, enum watch_part part,
				    const struct event_list *list)
{
	for (size_t i = 0; i < list->events.count; i++)
		TRY(add_event_column(section, part, &list->events.items[i], i));
	for (size_t i = 0; part == WATCH_CGROUPS && i < ARRAY_SIZE(starvation_columns); i++)
		TRY(add_column(section, part, starvation_columns[i]));
	return add_column(
		section, part,
		(struct column){
			"counted_ratio",
			"Least share of the time that an event was counted; below 1, it is scaled up.",
			add_counted, list->events.count });
}

struct error *metrics_page_open(struct watch *watch, size_t limit, struct metrics_page **out)
{
	AUTO(metrics_page_close) struct metrics_page *page = NEW(struct metrics_page);

	page->watch = watch;
	pthread_mutex_init(&page->lock, NULL);
	for (enum watch_part part = 0; part < ARRAY_SIZE(page->sections); part++) {
		page->sections[part].table.limit = limit;
		if (!watch_failure(watch, part))
			TRY(choose_columns(&page->sections[part], part, watch_events(watch, part)));
	}
	*out = MOVE(page);
	return NULL;
}

void metrics_page_close(struct metrics_page *page)
{
	if (!page)
		return;
	for (struct section *section = page->sections; section < page->sections + ARRAY_SIZE(page->sections);
	     section++) {
		vec_for_each(column, &section->columns) {
			free(column->name);
			free(column->help);
		}
		vec_free(&section->columns);
		series_free(&section->table);
	}
	pthread_mutex_destroy(&page->lock);
	free(page);
}

/* Locks the page, with counts that are no older than `age`. */
static void lock_fresh(struct metrics_page *page, u64 age)
{
	pthread_mutex_lock(&page->lock);
	if (page->read_at && clock_now() - page->read_at < age)
		return;
	page->read_at = clock_now();
	for (enum watch_part part = 0; part < ARRAY_SIZE(page->sections); part++) {
		AUTO_VALUE(counts_free) struct counts counts = { 0 };

		if (watch_read(page->watch, part, &counts))
			series_add(&page->sections[part].table, &counts, page->read_at);
	}
}

u64 metrics_page_tend(struct metrics_page *page)
{
	lock_fresh(page, STALE);
	u64 age = clock_now() - page->read_at;

	pthread_mutex_unlock(&page->lock);
	return STALE - MIN(age, STALE);
}

static void write_section(const struct section *section, struct strbuf *out)
{
	vec_for_each(column, &section->columns) {
		struct prometheus_metric metric = { .out = out, .name = column->name, .help = column->help };

		vec_for_each(series, &section->table.all)
			column->add(&metric, *series, column->event);
		if (section->table.overflow)
			column->add(&metric, section->table.overflow, column->event);
	}
}

void metrics_page_write(struct metrics_page *page, struct strbuf *out)
{
	struct prometheus_metric overflowing = {
		.out = out,
		.name = "tally_overflow_owners",
		.help = "Cgroups or programs past --max-series, which share one series."
	};

	lock_fresh(page, FRESH_ENOUGH);
	strbuf_grow(out, page->last_size);
	/* A part that has broken down measures nothing, and its totals would look like idleness. */
	for (enum watch_part part = 0; part < ARRAY_SIZE(page->sections); part++)
		if (!watch_failure(page->watch, part))
			write_section(&page->sections[part], out);
	for (enum watch_part part = 0; part < ARRAY_SIZE(page->sections); part++) {
		AUTO_STRBUF struct strbuf labels = { 0 };

		prometheus_label(&labels, "part", watch_part_names[part]);
		prometheus_whole(&overflowing, labels.text, page->sections[part].table.overflowing);
	}
	page->last_size = out->length;
	pthread_mutex_unlock(&page->lock);
}

struct error *metrics_page_check_container(struct metrics_page *page, const char *selector)
{
	const struct series_table *table = &page->sections[WATCH_CGROUPS].table;
	bool found = false;

	lock_fresh(page, FRESH_ENOUGH);
	vec_for_each(series, &table->all)
		found |= (*series)->container && container_matches((*series)->container, selector);
	bool knows_all = !watch_failure(page->watch, WATCH_CGROUPS) && !table->overflowing;

	pthread_mutex_unlock(&page->lock);
	return found || !knows_all ? NULL : container_not_found(selector);
}

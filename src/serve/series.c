#include "serve/series.h"

#include <search.h>

#include "base/text.h"
#include "out/prometheus.h"

#define OVERFLOW_NAME "(overflow)"

/* A path starts with a slash, as in /proc/PID/cgroup, and so differs from a row such as "(elsewhere)". */
static void add_key(struct strbuf *out, const struct owner *owner)
{
	const char *path = owner->cgroup;
	AUTO_FREE char *text = !path ? mem_format("%u", owner->prog_id)
			       : text_equal(path, "/") || text_equal(path, "(elsewhere)")
				       ? mem_string(path)
				       : mem_format("/%s", path);

	prometheus_label(out, path ? "cgroup" : "id", text);
}

static void set_labels(struct series *series, const struct owner *owner)
{
	const struct container *container = owner->container;
	struct strbuf labels = { 0 };

	strbuf_add(&labels, series->key);
	prometheus_label(&labels, "name", owner->prog);
	prometheus_label(&labels, "type", owner->prog_type);
	if (container) {
		prometheus_label(&labels, "container", container->name);
		prometheus_label(&labels, "container_id", container->id);
		prometheus_label(&labels, "namespace", container->pod_namespace);
		prometheus_label(&labels, "pod", container->pod);
	}
	free(series->labels);
	series->labels = strbuf_take(&labels);
	container_free(series->container);
	series->container = container_copy(container);
}

static struct series *new_series(size_t events)
{
	struct series *series = mem_alloc(1, sizeof(*series) + events * sizeof(struct count));

	series->starvation = STARVATION_UNMEASURED;
	return series;
}

static void free_series(void *each)
{
	struct series *series = each;

	free(series->key);
	free(series->labels);
	container_free(series->container);
	free(series);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct series *)a)->key, ((const struct series *)b)->key);
}

static void add_duration(s64 *total, s64 ns)
{
	if (ns >= 0)
		*total = MAX(*total, 0) + ns;
}

static void add_counts(struct series *series, const struct counts_row *row, size_t events)
{
	for (size_t i = 0; i < events; i++) {
		struct count *total = &series->values[i];

		if (counts_state(row, i) == COUNT_MEASURED)
			total->state = COUNT_MEASURED;
		total->scaled += row->values[i].scaled;
		total->raw.enabled += row->values[i].raw.enabled;
		total->raw.running += row->values[i].raw.running;
	}
	add_duration(&series->starvation.waiting_ns, row->starvation.waiting_ns);
}

/* One read may have two rows for a path: of the cgroup that has gone, and of the one that took its place. */
static void add_row(struct series *series, const struct counts_row *row, size_t events, u64 now)
{
	add_counts(series, row, events);
	add_duration(&series->starvation.throttled_ns, row->starvation.throttled_ns);
	add_duration(&series->starvation.pressure_ns, row->starvation.pressure_ns);
	series->seen_at = now;
	if (series->living_at == now)
		return;
	if (row->starvation.limit_cpus >= 0)
		series->starvation.limit_cpus = row->starvation.limit_cpus;
	if (!row->hidden || !series->labels)
		set_labels(series, &row->owner);
	if (!row->gone)
		series->living_at = now;
}

/* False if its owner has no series, and none is to be made. */
static bool place_row(struct series_table *table, const struct counts_row *row, size_t events, u64 now,
		      bool may_make)
{
	AUTO_STRBUF struct strbuf key = { 0 };

	add_key(&key, &row->owner);
	struct series **found = tfind(&(struct series){ .key = key.text }, &table->by_key, compare_keys);

	if (!found && !may_make)
		return false;
	struct series *series = found ? *found : new_series(events);

	if (!found) {
		series->key = strbuf_take(&key);
		tsearch(series, &table->by_key, compare_keys);
		vec_push(&table->all, series);
	}
	add_row(series, row, events, now);
	return true;
}

/* Throttling and pressure overlap between cgroups, so their sum would mean nothing. */
static void add_to_overflow(struct series_table *table, const struct counts_row *row, size_t events)
{
	if (!table->overflow) {
		struct strbuf labels = { 0 };

		prometheus_label(&labels, row->owner.cgroup ? "cgroup" : "id", OVERFLOW_NAME);
		table->overflow = new_series(events);
		table->overflow->labels = strbuf_take(&labels);
	}
	add_counts(table->overflow, row, events);
	table->overflowing++;
}

static bool has_expired(const struct series *series, u64 now)
{
	return now - series->seen_at >= SERIES_LINGER;
}

/* Drops those that have lingered long enough, and then further ended ones until `wanted` new ones fit. */
static void make_room(struct series_table *table, size_t wanted, u64 now)
{
	size_t kept = 0, excess = MAX(table->all.count + wanted, table->limit) - table->limit;

	vec_for_each(each, &table->all)
		if (has_expired(*each, now) && excess)
			excess--;
	vec_for_each(each, &table->all) {
		struct series *series = *each;
		bool expired = has_expired(series, now);
		bool displaced = !expired && excess && series->seen_at < now;

		excess -= displaced;
		if (expired || displaced) {
			tdelete(series, &table->by_key, compare_keys);
			free_series(series);
		} else {
			table->all.items[kept++] = series;
		}
	}
	table->all.count = kept;
}

void series_add(struct series_table *table, const struct counts *counts, u64 now)
{
	AUTO_VEC VEC(const struct counts_row *) living = { 0 };
	AUTO_VEC VEC(const struct counts_row *) gone = { 0 };
	size_t events = counts->events->events.count;

	table->overflowing = 0;
	vec_for_each(row, &counts->rows) {
		if (place_row(table, *row, events, now, false))
			continue;
		if ((*row)->gone)
			vec_push(&gone, *row);
		else
			vec_push(&living, *row);
	}
	make_room(table, living.count, now);
	/* The living have the first claim to the room. */
	vec_for_each(row, &gone)
		vec_push(&living, *row);
	vec_for_each(row, &living)
		if (!place_row(table, *row, events, now, table->all.count < table->limit))
			add_to_overflow(table, *row, events);
}

void series_free(struct series_table *table)
{
	tdestroy(table->by_key, free_series);
	vec_free(&table->all);
	if (table->overflow)
		free_series(table->overflow);
}

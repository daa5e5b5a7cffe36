#include "model/prog_cost.h"

#include <math.h>
#include <string.h>

#include "base/mem.h"

const char *const prog_method_names[] = { "auto", "probes", "statistics", "sampling", NULL };

const struct prog_quantile prog_quantiles[] = {
	{ "p50-ns", "ns p50", 0.5 },
	{ "p99-ns", "ns p99", 0.99 },
	{ "max-ns", "ns max", 1 },
	{ 0 },
};

struct prog_cost *prog_cost_new(size_t events)
{
	struct prog_cost *cost = mem_alloc(1, sizeof(*cost) + events * sizeof(struct prog_amount));

	cost->events = events;
	return cost;
}

void prog_cost_free(struct prog_cost *cost)
{
	if (cost)
		free(cost->histogram);
	free(cost);
}

void prog_cost_reset(struct prog_cost *cost)
{
	free(cost->histogram);
	*cost = (struct prog_cost){ .events = cost->events };
	memset(cost->amounts, 0, cost->events * sizeof(struct prog_amount));
}

struct prog_histogram *prog_cost_histogram(struct prog_cost *cost)
{
	return cost->histogram = cost->histogram ?: NEW(struct prog_histogram);
}

void prog_amount_add(struct prog_amount *total, const struct prog_amount *part)
{
	total->method = MAX(total->method, part->method);
	total->gross += part->gross;
	total->noise += part->noise;
	total->variance += part->variance;
}

void prog_cost_add(struct prog_cost *total, const struct prog_cost *part)
{
	total->runs += part->runs;
	total->misses += part->misses;
	total->hook_ns += part->hook_ns;
	total->hooked_runs += part->hooked_runs;
	for (size_t event = 0; event < total->events; event++)
		prog_amount_add(&total->amounts[event], &part->amounts[event]);
	if (!part->histogram)
		return;
	struct prog_histogram *histogram = prog_cost_histogram(total);

	for (size_t i = 0; i < PROG_BUCKETS; i++)
		histogram->buckets[i] += part->histogram->buckets[i];
	histogram->longest_ns = MAX(histogram->longest_ns, part->histogram->longest_ns);
}

void prog_cost_divide(struct prog_cost *cost, u64 parts)
{
	double divisor = (double)parts;

	cost->runs /= divisor;
	cost->misses /= divisor;
	cost->hook_ns /= divisor;
	cost->hooked_runs /= divisor;
	for (struct prog_amount *amount = cost->amounts; amount < cost->amounts + cost->events; amount++) {
		amount->gross /= divisor;
		amount->noise /= divisor;
		amount->variance /= divisor * divisor;
	}
}

double prog_amount_error(const struct prog_amount *amount)
{
	return amount->gross > 0 ? 1.96 * sqrt(amount->variance) / amount->gross : 0;
}

bool prog_cost_hook_per_run(const struct prog_cost *cost, double *ns)
{
	*ns = cost->hook_ns / cost->runs;
	return cost->runs > 0 && cost->hooked_runs >= cost->runs;
}

bool prog_histogram_quantile(const struct prog_histogram *histogram, double share, double *ns)
{
	u64 runs = 0, within = 0;
	u32 bucket = 0;

	for (size_t i = 0; histogram && i < PROG_BUCKETS; i++)
		runs += histogram->buckets[i];
	if (!runs)
		return false;
	while ((double)(within += histogram->buckets[bucket]) < share * (double)runs)
		bucket++;
	u64 middle = (prog_bucket_start(bucket) + prog_bucket_start(bucket + 1) - 1) / 2;

	*ns = (double)(share < 1 ? MIN(middle, histogram->longest_ns) : histogram->longest_ns);
	return true;
}

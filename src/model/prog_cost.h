/* What is known of a BPF program's cost besides its counts: how each was measured, how well, and its hook. */
#pragma once

#include "base/cleanup.h"
#include "base/util.h"

#include "bpf/prog_buckets.h"

/* From the most exact to the least. */
enum prog_method {
	PROG_METHOD_NONE, /* as a choice, the best that works */
	PROG_METHOD_PROBES,
	PROG_METHOD_STATISTICS,
	PROG_METHOD_SAMPLING,
};

/* By enum prog_method, for --bpf-method too. */
extern const char *const prog_method_names[];

/* Of one event. Like `raw` in struct count, these are not scaled up for what was missed. */
struct prog_amount {
	enum prog_method method; /* in a sum, the least exact */
	double gross;		 /* as measured, with the cost of the measuring */
	double noise;		 /* a count below this cannot be told from none */
	double variance;	 /* of a sampled count */
};

struct prog_histogram {
	u64 buckets[PROG_BUCKETS];
	u64 longest_ns;
};

struct prog_quantile {
	const char *key, *unit;
	double share;
};

/* Those that are shown. Ends with a NULL key. */
extern const struct prog_quantile prog_quantiles[];

struct prog_cost {
	double runs;			  /* 0 if they were not counted */
	double misses;			  /* runs that the kernel skipped */
	double hook_ns;			  /* estimated, for `hooked_runs` */
	double hooked_runs;		  /* those whose hook has an estimate */
	struct prog_histogram *histogram; /* or NULL */
	size_t events;
	struct prog_amount amounts[];
};

struct prog_cost *prog_cost_new(size_t events);
void prog_cost_free(struct prog_cost *cost);
DEFINE_AUTO(struct prog_cost, prog_cost_free)
void prog_cost_reset(struct prog_cost *cost);
void prog_cost_add(struct prog_cost *total, const struct prog_cost *part);
/* Turns a sum into a mean. The histogram keeps every run. */
void prog_cost_divide(struct prog_cost *cost, u64 parts);
/* Gives the cost a histogram if it has none. */
struct prog_histogram *prog_cost_histogram(struct prog_cost *cost);

void prog_amount_add(struct prog_amount *total, const struct prog_amount *part);
/* Half the width of the 95% confidence interval, as a share of the count. 0 unless it was sampled. */
double prog_amount_error(const struct prog_amount *amount);
/* False if some of the runs have no estimate. */
bool prog_cost_hook_per_run(const struct prog_cost *cost, double *ns);
/* The time that this share of the runs stayed within. False if there were none. */
bool prog_histogram_quantile(const struct prog_histogram *histogram, double share, double *ns);

/*
 * Running totals for each cgroup or BPF program, from reads that each cover an interval. A series is known by
 * its cgroup's path, so it outlives the cgroup and carries on if the path is used again.
 */
#pragma once

#include "base/clock.h"
#include "model/counts.h"

/* Past Prometheus' default interval of a minute, so that the last counts are scraped. */
#define SERIES_LINGER (90 * NS_PER_SECOND)

struct series {
	char *key;		     /* the first of its labels, which tells it from the others */
	char *labels;		     /* for out/prometheus.h */
	struct container *container; /* or NULL */
	u64 ended_at;		     /* by clock_now(); 0 while its owner exists */
	u64 read;		     /* the last one in which its owner existed */
	struct starvation starvation;
	struct count values[]; /* COUNT_MEASURED once it has been, else COUNT_ABSENT */
};

/* All zero, but for `limit`. */
struct series_table {
	size_t limit;
	VEC(struct series *) all;
	void *by_key;		 /* a tsearch() tree */
	struct series *overflow; /* the sum of those past the limit; NULL until there is one */
	u64 overflowing;	 /* how many owners that was at the last read */
	u64 reads;
};

/* Adds a read, and drops the series that ended SERIES_LINGER ago, or sooner to make room. */
void series_add(struct series_table *table, const struct counts *counts, u64 now);
void series_free(struct series_table *table);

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
	u64 seen_at;		     /* the last read that had a row for it */
	u64 living_at;		     /* the last one in which its owner still existed */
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
};

/* Adds a read, made later than the last, and drops the series that ended SERIES_LINGER ago, or sooner to make
 * room. */
void series_add(struct series_table *table, const struct counts *counts, u64 now);
void series_free(struct series_table *table);

/* The sampled events, opened on each CPU for each thread or cgroup of the target, and their books. */
#pragma once

#include "collect/event_set.h"
#include "collect/newborn.h"
#include "collect/ring_set.h"
#include "collect/sample_scope.h"
#include "collect/sampler.h"

struct sample_site {
	struct event_set set;
	u64 *lost; /* so far, for each of its events */
	int cpu;
	pid_t tid;  /* or 0 */
	u64 cgroup; /* its id, or 0 */
	size_t first_event;
};

/* All zero, but for the first five. */
struct sample_sites {
	struct sampler *engine;
	struct ring_set *rings;
	const struct scope *scope;
	struct sampling_support support;
	struct newborn *newborn; /* opens the sites of threads */

	VEC(struct sample_site) sites;
	size_t first_format; /* in the rings' formats; one for each event follows it */
	bool enabled;
	bool saw_birth; /* since the events were last switched on or off */
	u64 switch_delay;
	struct batch *books; /* since the last sample_sites_take_books() */
	struct map throttled_since;
	u64 *throttled_ns, *kernel_lost; /* by event, and not yet in the books */
};

/* Opens them disabled, with the rings that the engine needs. */
MUST_CHECK struct error *sample_sites_open(struct sample_sites *sites);
/* What the event is opened with. */
struct perf_event_attr sample_sites_attr(const struct sample_sites *sites, size_t event, size_t part);
/* Enables those that the host has as `enabled`. A later call also disables the others. */
MUST_CHECK struct error *sample_sites_enable(struct sample_sites *sites);
void sample_sites_disable(struct sample_sites *sites);
/* For a target of CPUs: after one has come online, and after the scope has changed. */
MUST_CHECK struct error *sample_sites_reopen_cpu(struct sample_sites *sites, int cpu);
MUST_CHECK struct error *sample_sites_follow_scope(struct sample_sites *sites);
void sample_sites_close(struct sample_sites *sites);

/* The books, in sample_books.c. */

/* Takes note of the records that bear on the books. */
void sample_sites_follow(struct sample_sites *sites, enum ring_kind ring, const struct record *record);
/* Reads each event's count and losses into the books. */
void sample_sites_read(struct sample_sites *sites);
void sample_sites_read_one(struct sample_sites *sites, struct sample_site *site);
/* A batch without rows. */
struct batch *sample_sites_take_books(struct sample_sites *sites);

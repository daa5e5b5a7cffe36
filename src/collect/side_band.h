/* The events that tell of tasks, mappings, cgroups and generated kernel code while a target is sampled. */
#pragma once

#include "collect/ring_set.h"
#include "event/sampling.h"
#include "records/tasks.h"
#include "target/target.h"

struct side_band_event {
	int fd, cpu;
	pid_t tid;
	u64 opened; /* the time just after */
	u64 lost;   /* records, as of the last reading */
};

/* All zero, but for the first four. */
struct side_band {
	const struct target *target;
	struct ring_set *rings;
	struct sampling_support support;
	const struct sampling_options *options;

	size_t format;
	struct cpuset cpus; /* at the start */
	VEC(struct side_band_event) events;
	id_list processes; /* that ran before the events did */
};

/* Which of the newer attr fields this kernel takes. */
struct sampling_support side_band_probe(void);
/* What its events are opened with. */
struct perf_event_attr side_band_attr(const struct side_band *side_band);
/*
 * The CPUs on which events for the target are opened. Events of tasks can be opened on a CPU that is offline,
 * and must be, since no more can be added to the children that inherit them.
 */
MUST_CHECK struct error *side_band_cpus(const struct target *target, struct cpuset *out);

/* Opens the rings and the events, which start at once or at the launched command's exec. */
MUST_CHECK struct error *side_band_open(struct side_band *side_band);
/* For a target of tasks. A thread that has gone is no error. */
MUST_CHECK struct error *side_band_add_thread(struct side_band *side_band, pid_t tid);
/* Reads from /proc what the records will not tell. */
void side_band_read_earlier(struct side_band *side_band, struct tasks *tasks);
/* How many records have found no room since the last call. Always 0 without `support.lost_count`. */
u64 side_band_take_lost(struct side_band *side_band);
/* For a target of CPUs, when one comes online. */
MUST_CHECK struct error *side_band_reopen_cpu(struct side_band *side_band, int cpu);
void side_band_close(struct side_band *side_band);

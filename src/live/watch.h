/*
 * The endless live run of `top` and `serve`: counts for each cgroup, the cost of BPF programs, and samples.
 * It collects and names on threads of its own, so a caller that is slow loses nothing, and nothing in it
 * grows with time. Between watch_start() and watch_close(), any thread may call any function.
 *
 *	TRY(run_open(&run));
 *	TRY(run_prepare(&run));
 *	TRY(watch_open(&plan, &run, &watch));
 *	TRY(run_until_end(&run, start, context));	// start() opens windows, then calls watch_start()
 */
#pragma once

#include "collect/counter.h"
#include "event/sampling.h"
#include "live/run.h"
#include "model/profile.h"

enum watch_part {
	WATCH_CGROUPS,	/* the rows of `stat --per-cgroup` */
	WATCH_PROGRAMS, /* the rows of `progs` */
	WATCH_SAMPLES,
	WATCH_PARTS
};

/* "cgroups", "programs" and "samples". */
extern const char *const watch_part_names[WATCH_PARTS];

/* For a caller that is always on. */
enum {
	WATCH_FREQUENCY = 19,
	WATCH_STATISTICS_PERCENT = 5,
	WATCH_READ_SECONDS = 15, /* see watch_read() */
};

/* All of it is borrowed, and outlives the watch. */
struct watch_plan {
	bool wanted[WATCH_PARTS];
	/* By part. NULL or empty for those of `stat --per-cgroup`, `progs` and `record`. */
	struct event_list *events[WATCH_PARTS];
	enum engine engine;
	/*
	 * The kernel's statistics slow every BPF program on the machine, so they can be on for only this
	 * share of the time. Counts are then scaled: `raw.running` is below `raw.enabled`. 0 means 100.
	 * A read then ends with the latest turn, a few seconds ago, and covers no time if there was none.
	 */
	int statistics_percent;
	struct sampling_options sampling;
	bool fill_cache; /* the build-id cache, which nothing trims: not for a run without end */
	bool advises;	 /* notes, once each, how to get names for code that has none */
	char **argv;	 /* tally's own, for the header of each profile */
};

struct watch;

/*
 * Samples are of the run's target. Cgroups are counted on its CPUs and within its cgroups, and programs
 * everywhere. A part that cannot be had is left out; it fails only if that leaves none, with the reason of
 * the last.
 */
MUST_CHECK struct error *watch_open(const struct watch_plan *plan, struct run *run, struct watch **out);
MUST_CHECK struct error *watch_start(struct watch *watch);
/* Opens and starts the cgroups or the programs in mid-run, unless that was tried. See watch_failure(). */
void watch_add(struct watch *watch, enum watch_part kind);
/* Close its windows first. */
void watch_close(struct watch *watch);
DEFINE_AUTO(struct watch, watch_close)

/* NULL while the part works. Else why not, until watch_close(): not wanted, refused, or broken down since. */
const struct error *watch_failure(struct watch *watch, enum watch_part kind);
/* Of a part that was opened. */
const struct event_list *watch_events(const struct watch *watch, enum watch_part kind);

/*
 * Replaces `out`, which starts zeroed and is for counts_free(), by what the cgroups or the programs have
 * counted since the last read. False, with no rows, if the part has a failure.
 *
 * Each owner that had tasks at the first read, or has run since, has a row, `hidden` if it did not run now.
 * A row that is `gone` is the owner's last; a new
 * cgroup with the same path may have a row beside it. Owners that have gone are kept until they are read, so
 * read at least every WATCH_READ_SECONDS. `scaled` is never negative: a sum of reads never goes backwards.
 */
bool watch_read(struct watch *watch, enum watch_part kind, struct counts *out);

/*
 * A window gathers the samples from its opening on; any number may overlap. Each profile has names, times, a
 * header and balanced books. Its memory is bounded: past the limit, new stacks are cut short and marked with
 * LABEL_UNFINISHED, and the totals stay exact. While naming is stalled for long, samples are lost as
 * LOSS_OTHER.
 */
struct watch_window;

/* NULL if WATCH_SAMPLES has a failure, or if the process is out of descriptors. */
struct watch_window *watch_window_open(struct watch *watch);
/* Ends a profile now, and starts the next with no gap. It does not wait for naming. */
void watch_window_cut(struct watch_window *window);
/* Readable while a profile that was cut is ready to be taken. */
int watch_window_fd(const struct watch_window *window);
/* The oldest profile that was cut and not yet taken, which the caller frees. Waits until it is ready. */
struct profile *watch_window_take(struct watch_window *window);
/* At any time. Drops what was not taken. */
void watch_window_close(struct watch_window *window);
DEFINE_AUTO(struct watch_window, watch_window_close)

/* What tally itself has cost and lost since it started. Only the gauges can fall. */
struct watch_cost {
	u64 cpu_ns; /* of the process */
	/* Its BPF programs' time, up to the last read of WATCH_PROGRAMS. Negative without those. */
	s64 bpf_ns;
	u64 resident_bytes; /* a gauge; with the rings, and the pages of maps that it has touched */
	u64 map_bytes;	    /* a gauge: what its BPF maps take in the kernel */
	u64 descriptors;    /* a gauge */

	/* Of all events together, as far as they have been named. */
	u64 samples, unfinished_samples;
	u64 lost_samples[LOSS_REASON_COUNT];
	u64 lost_side_band; /* records of tasks and mappings */

	struct counter_losses counting; /* up to the last read of WATCH_CGROUPS */
};

struct watch_cost watch_cost(struct watch *watch);

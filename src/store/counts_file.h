/*
 * Counts as `perf stat record` stores them in perf.data: each event's running totals for each CPU, or for the
 * whole of a target of tasks, once for each interval.
 */
#pragma once

#include "model/counts.h"
#include "store/perfdata.h"
#include "store/perfdata_writer.h"

struct counts_file_plan {
	struct cpuset cpus; /* empty for a target of tasks */
	int pid;	    /* of that target */
	u32 interval_ms;
	enum place_kind view; /* what a reader shows unless it is told otherwise */
};

/* The numbers of perf 6.12's views in a STAT_CONFIG record, by enum place_kind. */
extern const u64 counts_file_views[PLACE_NODE + 1];
enum counts_file_term {
	TERM_VIEW,
	TERM_INTERVAL,
	TERM_SCALE,
	TERM_COUNT
};
enum counts_file_round {
	ROUND_INTERVAL,
	ROUND_FINAL
};
enum counts_file_cpu_map {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE
};

struct counts_writer;

/* `argv` is tally's command line. Sets *out also on failure. */
MUST_CHECK struct error *counts_writer_open(struct perfdata_destination destination,
					    const struct counts_file_plan *plan,
					    const struct event_list *events, char **argv,
					    struct counts_writer **out);
/*
 * An interval that ended at `timestamp_ns`, or without intervals the whole run. Rows are by CPU, if there are
 * CPUs.
 */
MUST_CHECK struct error *counts_writer_add(struct counts_writer *writer, const struct counts *counts,
					   u64 timestamp_ns);
MUST_CHECK struct error *counts_writer_finish(struct counts_writer *writer);
void counts_writer_free(struct counts_writer *writer);

typedef VEC(int) cpu_list;

/* What one counter has counted in a round. */
struct stored_count {
	u32 event;
	int cpu, thread; /* or -1 */
	struct reading added;
};

/* Set `file`, which is borrowed, and leave the rest zero. */
struct counts_reader {
	struct perfdata *file;
	/* These are whole once the first round has been read. */
	struct counts_file_plan plan;
	struct event_list events;
	struct counts counts; /* of the last round, by CPU if there are CPUs */
	VEC(struct stored_count) round;
	u64 timestamp_ns;

	VEC(int) threads;
	VEC(struct stored_event) stored;
	cpu_list cpu_list;
	struct map rows; /* by CPU */
	struct intern counters;
	VEC(struct reading) totals; /* by counter */
	bool has_begun, cpus_are_indexes;
};

/* Reads the next interval, or the whole run. *more is false, and nothing was read, at the end. */
MUST_CHECK struct error *counts_reader_next(struct counts_reader *reader, bool *more);
void counts_reader_free(struct counts_reader *reader);

/* Plays a perf.data back: follows its tasks and mappings, and gives its samples in order of time. */
#pragma once

#include "base/cpuset.h"
#include "model/filter.h"
#include "records/machine.h"
#include "store/perfdata.h"
#include "store/spe_samples.h"
#include "store/time_ranges.h"

/* Zero means the default. All is borrowed. */
struct replay_options {
	const char *symfs, *kallsyms;
	const char *times;	     /* --time */
	const struct filter *filter; /* or NULL; only its CPUs are applied here */
	bool is_quiet;		     /* no notes on what only concerns the numbers */
	struct itrace_options itrace;
	bool keeps_code;    /* functions of jitdumps go to the build-id cache, as when recording */
	bool in_file_order; /* for counting and dumping: no task or mapping is followed */
};

/* Any may be NULL. An error ends the replay. */
struct replay_sink {
	/* Each record as it is read, before any is put in order. */
	struct error *(*raw)(void *context, const struct perfdata_record *record);
	/* Each of the kernel's records in order of time, before it is played; or dropped, if *drop is set. */
	struct error *(*due)(void *context, const struct record *record, struct cursor bytes, bool *drop);
	/*
	 * One that carries a read of counters is given for each counter that has risen, with that as its
	 * period.
	 */
	struct error *(*sample)(void *context, const struct record *record);
	/* The kernel's other records, once `machine` has followed them. */
	struct error *(*side_band)(void *context, const struct record *record, struct cursor bytes);
	/* A pipe has gone quiet. Setting this gives up waiting for its stragglers then. */
	struct error *(*pause)(void *context);
	void *context;
};

/* Of one event, whatever the filters. */
struct replay_books {
	u64 samples;
	u64 ring_losses;     /* by LOST records, which also count records that are no samples */
	u64 counted_losses;  /* the same, as perf reads them from the event at the end */
	u64 driver_losses;   /* by the kernel's LOST_SAMPLES */
	u64 filtered_in_bpf; /* no loss */
};

struct replay {
	struct perfdata *file;
	struct dsos *dsos;
	struct machine *machine;
	struct cpuset *cpus; /* those to show, or NULL for all */
	/*
	 * The latest time so far. Ask `machine` about this time: it differs from that of the record at hand
	 * only if that has none, or has come too late.
	 */
	u64 now;
	VEC(struct replay_books) books; /* by event */
	struct replay_state *state;
};

/* `file` is borrowed. */
MUST_CHECK struct error *replay_new(struct perfdata *file, const struct replay_options *options,
				    struct replay **out);
void replay_free(struct replay *replay);
DEFINE_AUTO(struct replay, replay_free)
/* To the end of the file, after which it notes what it had to skip. Errors of the file name it. */
MUST_CHECK struct error *replay_run(struct replay *replay, const struct replay_sink *sink);
/* After the run: the event's samples that were lost for this reason. */
u64 replay_lost(const struct replay *replay, size_t event, enum loss_reason reason);

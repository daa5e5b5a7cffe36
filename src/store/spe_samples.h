/*
 * Makes samples of the operations in a perf.data's Arm SPE trace, under the events that perf makes up for
 * them.
 */
#pragma once

#include "records/tasks.h"
#include "store/perfdata.h"

/* --itrace. Zero is the default. */
struct itrace_options {
	bool skips;	 /* --no-itrace: hardware traces are skipped without a note */
	char letters[8]; /* which events to make; none means all but instructions */
	u64 period;	 /* of instructions: a sample for so many records */
};

#define ITRACE_LETTERS "fmtbaMi"

struct spe_samples;

typedef struct error *spe_sample_sink(void *context, struct record *sample);

/* It does nothing unless the file turns out to have such a trace. All three are borrowed. */
struct spe_samples *spe_samples_new(struct perfdata *file, struct tasks *tasks,
				    const struct itrace_options *options);
void spe_samples_free(struct spe_samples *samples);

/*
 * Takes perf's own records as they are read, and may add events to the header. `latest` is the latest time
 * read so far. The record's bytes may be invalid afterwards.
 */
MUST_CHECK struct error *spe_samples_read(struct spe_samples *samples, const struct perfdata_record *record,
					  u64 latest);
/*
 * If so, a chunk may come long after the records of its time, so read to the end before playing any of those.
 */
bool spe_samples_expected(const struct spe_samples *samples);
/* Takes the kernel's records in order, to know which thread runs on each CPU. */
void spe_samples_follow(struct spe_samples *samples, const struct record *record, struct cursor bytes);
MUST_CHECK struct error *spe_samples_play(struct spe_samples *samples, u64 until, spe_sample_sink *sink,
					  void *context);
/* After the last of those: notes what is missing from the trace. */
void spe_samples_note_gaps(const struct spe_samples *samples);

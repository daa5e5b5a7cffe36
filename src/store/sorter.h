/*
 * Puts the records of a perf.data in order of time, in bounded memory. They come as sorted runs, one for each
 * read of a ring, so it merges runs. Those that must wait long are dropped, and read again when they are due.
 */
#pragma once

#include "records/order.h"
#include "records/record.h"
#include "store/perfdata_source.h"

/* Set `formats`, and leave the rest zero. */
struct sorter {
	const struct record_formats *formats;

	struct order runs;
	struct sorter_run *open;  /* that the next record may extend */
	struct sorter_run *spent; /* whose last record was the last one given */
	u64 last_time;		  /* of the last record added */
	u64 runs_made;
	size_t held;	/* bytes in memory */
	FILE *overflow; /* for records that cannot be read again */
	u64 overflow_end, overflow_held;
};

/* `time` is the record's, which must not be 0. */
MUST_CHECK struct error *sorter_add(struct sorter *sorter, const struct perfdata_record *record, u64 time);
/*
 * Gives the earliest record, as a cursor that holds until the next call. It is empty if none is due by
 * `until`.
 */
MUST_CHECK struct error *sorter_take(struct sorter *sorter, u64 until, struct cursor *out);
void sorter_free(struct sorter *sorter);

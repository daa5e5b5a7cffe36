/*
 * Turns the jitdumps of a recording into an ELF file for each function, and a mapping for each load and move.
 */
#pragma once

#include "records/order.h"
#include "store/mapped_files.h"

/* Set the first four, and leave the rest zero. */
struct jit_injector {
	struct replay *replay;
	const char *folder; /* for the files of a jitdump that is not in a folder of ours; made if need be */
	struct error *(*add_mapping)(void *context, const struct record *record);
	void *context;

	struct order due; /* the dumps, by the time of their next record */
	struct map lives; /* by a pid that has had a dump: how often it has started afresh since */
	struct map seen, name_uses;
	struct {
		u64 shift, multiplier, zero;
	} cycles; /* from TIME_CONV */
	size_t dumps, functions;
};

/* Takes each of perf's own records. */
void jit_injector_learn(struct jit_injector *jit, const struct perfdata_record *record);
/* Takes each of the kernel's records, in order of time, once it has been written. */
MUST_CHECK struct error *jit_injector_follow(struct jit_injector *jit, const struct record *record);
/* Adds the mappings that are due by `time`. */
MUST_CHECK struct error *jit_injector_advance(struct jit_injector *jit, u64 time);
void jit_injector_free(struct jit_injector *jit);

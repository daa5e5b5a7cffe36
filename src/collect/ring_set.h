/* All the rings of a run, read as one stream of decoded records in order of time. Nothing is copied. */
#pragma once

#include "base/cpuset.h"
#include "base/loop.h"
#include "collect/aux_ring.h"
#include "records/order.h"
#include "records/record.h"

/* Side-band records have rings of their own, so that a flood of samples costs no names. */
enum ring_kind {
	RING_SIDE_BAND,
	RING_SAMPLES,
	RING_KIND_COUNT
};

struct ring_source {
	struct ring *ring;
	enum ring_kind kind;
	const struct perf_event_header *next;
	u64 goal;  /* how far this reading must get */
	bool full; /* when this reading began */
};

typedef void ring_set_sink(void *context, enum ring_kind kind, const struct record *record);

/* All zero, but for the first five. */
struct ring_set {
	struct loop *loop; /* reads them whenever one is filling up */
	ring_set_sink *sink;
	void *context;
	clockid_t clock;
	u64 clock_offset; /* is taken from each record's time, so that the sink sees CLOCK_MONOTONIC */

	struct record_formats formats;
	VEC(struct ring_source) sources;
	VEC(struct aux_ring) traces; /* of the rings of samples */
	struct map by_place;	     /* the ring of each kind and CPU */
	size_t sizes[RING_KIND_COUNT];
	struct order order;
	bool samples_overflowed; /* a ring of samples has been full, or may have been */
};

/* Gives each of `cpus` a ring of one size: `size`, or as near to it as the user may lock. */
MUST_CHECK struct error *ring_set_open(struct ring_set *set, enum ring_kind kind, const struct cpuset *cpus,
				       size_t size, size_t least);
/* Sends an event's records to its CPU's ring, made now if the CPU is new. `format` is in `formats`. */
MUST_CHECK struct error *ring_set_add_event(struct ring_set *set, enum ring_kind kind, int cpu, int fd,
					    size_t format);
/* For a trace event that has been added: gives its ring an AUX area, unless it has one. */
MUST_CHECK struct error *ring_set_add_trace(struct ring_set *set, int cpu, int fd);
/* Call before closing such an event in mid-run, once its records have been read. */
void ring_set_drop_event(struct ring_set *set, int fd);
/*
 * Gives the sink every record written before the call, each after all those that can have caused it. A
 * side-band ring that was full ends with a PERF_RECORD_LOST of 0 records.
 */
void ring_set_read(struct ring_set *set);
void ring_set_close(struct ring_set *set);

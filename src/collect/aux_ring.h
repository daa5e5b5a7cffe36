/* The reader of a perf ring's AUX area, to which hardware writes a trace. */
#pragma once

#include "collect/ring.h"

struct aux_ring {
	struct perf_event_mmap_page *control;
	u8 *data;
	u64 size; /* a power of two */
	int cpu;
};

/* `event_fd` is a trace event that already writes to `ring`, which must outlive this. */
MUST_CHECK struct error *aux_ring_map(const struct ring *ring, int event_fd, struct aux_ring *out);
void aux_ring_unmap(struct aux_ring *ring);

/* The bytes that are still to be read. */
u64 aux_ring_filled(const struct aux_ring *ring);
/* Appends them as an AUXTRACE record with its trace, and gives their room back. */
void aux_ring_read(struct aux_ring *ring, struct strbuf *out);

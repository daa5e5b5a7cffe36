/* The reader of one CPU's perf ring buffer, which any number of events may write to. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/strbuf.h"

struct ring {
	int fd; /* readable when the ring is a quarter full; it never hangs up */
	int cpu;
	struct perf_event_mmap_page *control;
	const u8 *data;
	u64 size;
	u64 head, tail;
	struct strbuf joined; /* a record that wraps around the end */
};

/*
 * `size` is a power of two. Where the user may not lock that much, it is halved down to `least`. Events that
 * write to the ring must have use_clockid set to `clock`.
 */
MUST_CHECK struct error *ring_open(int cpu, clockid_t clock, size_t size, size_t least, struct ring **out);
/* The size for a ring on each CPU: `wanted`, halved down to `least` until they fit in 64 MiB together. */
size_t ring_size_for(size_t wanted, size_t least);
void ring_close(struct ring *ring);
DEFINE_AUTO(struct ring, ring_close)

/* Sends the records of an event on the same CPU here. */
MUST_CHECK struct error *ring_add_event(struct ring *ring, int event_fd);
/* Takes notice of what the kernel has written since the last call. */
void ring_refresh(struct ring *ring);
/* How many more bytes the kernel could write just now. */
u64 ring_room(const struct ring *ring);
/* The oldest record, whole, or NULL. It stays in place until ring_consume(). */
const struct perf_event_header *ring_peek(struct ring *ring);
/* Gives the room of the record that ring_peek() returned back to the kernel. */
void ring_consume(struct ring *ring, const struct perf_event_header *record);

#include "collect/aux_ring.h"

#include <sys/mman.h>

#include "collect/aux_info.h"

enum {
	LARGEST_AREA = 4 << 20,
	AREA_FOR_USERS = 128 << 10, /* it counts against what they may lock */
};

struct error *aux_ring_map(const struct ring *ring, int event_fd, struct aux_ring *out)
{
	u64 size = geteuid() ? AREA_FOR_USERS : LARGEST_AREA;

	ring->control->aux_offset = getpagesize() + ring->size;
	ring->control->aux_size = size;
	/* Writable, or the hardware would write over what has not been read. */
	void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, event_fd,
			  (off_t)ring->control->aux_offset);

	if (data == MAP_FAILED) {
		struct error *err = error_system(errno, "cannot map %llu KiB for the trace of CPU %d",
						 size / 1024, ring->cpu);

		return err->code == EPERM
			       ? error_remedy(err, "Raise `ulimit -l`, or make the rings smaller with -m.")
			       : err;
	}
	*out = (struct aux_ring){ ring->control, data, size, ring->cpu };
	return NULL;
}

void aux_ring_unmap(struct aux_ring *ring)
{
	munmap(ring->data, ring->size);
}

u64 aux_ring_filled(const struct aux_ring *ring)
{
	return __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE) - ring->control->aux_tail;
}

void aux_ring_read(struct aux_ring *ring, struct strbuf *out)
{
	u64 size = MIN(aux_ring_filled(ring), ring->size), tail = ring->control->aux_tail;
	u64 at = tail & (ring->size - 1), before_end = MIN(size, ring->size - at);

	if (!size)
		return;
	u8 *room = trace_encode_chunk(out, (struct trace_chunk){ .size = size,
								 .offset = tail,
								 .reference = aux_ticks(),
								 .ring = ring->cpu,
								 .tid = -1,
								 .cpu = ring->cpu });

	memcpy(room, ring->data + at, before_end);
	memcpy(room + before_end, ring->data, size - before_end);
	__atomic_store_n(&ring->control->aux_tail, tail + size, __ATOMIC_RELEASE);
}

#include "collect/ring.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "collect/event_open.h"
#include "event/sampling.h"

#define ALL_RINGS_BYTES (64 << 20)

/*
 * The ring belongs to an idle event of our own. One that belonged to a watched task would report a hang-up
 * for good once that task had exited, though its children still wrote to it.
 */
static struct error *open_exactly(int cpu, clockid_t clock, size_t size, struct ring **out)
{
	struct perf_event_attr attr = attr_for_ring(size / 4);
	size_t page = getpagesize();
	AUTO_CLOSE int fd = -1;

	attr_set_clock(&attr, clock);
	TRY(event_open(NULL, &attr, (struct event_site){ .pid = getpid(), .cpu = cpu, .group_fd = -1 }, &fd));
	void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED && errno != EPERM)
		return error_system(errno, "cannot map a ring buffer of %zu KiB", size / 1024);
	if (memory == MAP_FAILED)
		return error_remedy(
			error_new(ENOMEM, "cannot lock %zu KiB for a ring buffer: %s", size / 1024,
				  strerror(errno)),
			"Raise `ulimit -l` or kernel.perf_event_mlock_kb, or run with CAP_IPC_LOCK.");
	*out = NEW(struct ring);
	**out = (struct ring){
		.fd = MOVE_FD(fd), .cpu = cpu, .control = memory, .data = (u8 *)memory + page, .size = size
	};
	return NULL;
}

struct error *ring_open(int cpu, clockid_t clock, size_t size, size_t least, struct ring **out)
{
	size_t page = getpagesize();

	for (;; size /= 2) {
		struct error *err = open_exactly(cpu, clock, MAX(size, page), out);

		if (!err || err->code != ENOMEM || size <= MAX(least, page))
			return err;
		error_free(err);
	}
}

size_t ring_size_for(size_t wanted, size_t least)
{
	size_t cpus = sysconf(_SC_NPROCESSORS_ONLN);

	while (wanted > least && wanted * cpus > ALL_RINGS_BYTES)
		wanted /= 2;
	return wanted;
}

void ring_close(struct ring *ring)
{
	if (!ring)
		return;
	munmap(ring->control, getpagesize() + ring->size);
	close(ring->fd);
	strbuf_free(&ring->joined);
	free(ring);
}

struct error *ring_add_event(struct ring *ring, int event_fd)
{
	if (ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_system(errno, "cannot send an event to the ring buffer of CPU %d", ring->cpu);
	return NULL;
}

void ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

u64 ring_room(const struct ring *ring)
{
	return ring->size - (__atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail);
}

const struct perf_event_header *ring_peek(struct ring *ring)
{
	if (ring->tail == ring->head)
		return NULL;
	/* Records are whole words, so a header never wraps. */
	u64 at = ring->tail & (ring->size - 1), before_end = ring->size - at;
	const struct perf_event_header *header = (const void *)(ring->data + at);

	if (header->size <= before_end)
		return header;
	strbuf_truncate(&ring->joined, 0);
	strbuf_add_bytes(&ring->joined, header, before_end);
	strbuf_add_bytes(&ring->joined, ring->data, header->size - before_end);
	return (const void *)ring->joined.text;
}

void ring_consume(struct ring *ring, const struct perf_event_header *record)
{
	ring->tail += record->size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

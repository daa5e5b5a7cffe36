#include "collect/ring_set.h"

#include <limits.h>
#include <sys/ioctl.h>

#include "base/log.h"

enum {
	LARGEST_SIDE_BAND_RECORD = PATH_MAX + 128
};

static u64 place_of(enum ring_kind kind, int cpu)
{
	return (u64)cpu * RING_KIND_COUNT + kind;
}

static struct error *on_filling_up(void *context)
{
	ring_set_read(context);
	return NULL;
}

static void adopt(struct ring_set *set, enum ring_kind kind, struct ring *ring)
{
	vec_push(&set->sources, (struct ring_source){ .ring = ring, .kind = kind });
	map_put(&set->by_place, place_of(kind, ring->cpu), ring);
	loop_watch(set->loop, ring->fd, on_filling_up, set);
}

static struct error *open_all_or_none(struct ring_set *set, enum ring_kind kind, const struct cpuset *cpus,
				      size_t size)
{
	AUTO_VEC VEC(struct ring *) rings = { 0 };
	struct error *err = NULL;

	for (int cpu = cpuset_next(cpus, -1); cpu >= 0 && !err; cpu = cpuset_next(cpus, cpu))
		err = ring_open(cpu, set->clock, size, size, vec_extend(&rings, 1));
	vec_for_each(ring, &rings) {
		if (err)
			ring_close(*ring);
		else
			adopt(set, kind, *ring);
	}
	return err;
}

struct error *ring_set_open(struct ring_set *set, enum ring_kind kind, const struct cpuset *cpus, size_t size,
			    size_t least)
{
	for (;; size /= 2) {
		struct error *err = open_all_or_none(set, kind, cpus, size);

		set->sizes[kind] = size;
		if (!err || err->code != ENOMEM || size <= least)
			return err;
		error_free(err);
	}
}

struct error *ring_set_add_event(struct ring_set *set, enum ring_kind kind, int cpu, int fd, size_t format)
{
	struct ring *ring = map_get(&set->by_place, place_of(kind, cpu));
	u64 id;

	if (!ring) {
		TRY(ring_open(cpu, set->clock, set->sizes[kind], set->sizes[kind] / 8, &ring));
		adopt(set, kind, ring);
	}
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return error_system(errno, "cannot read an event's id");
	record_formats_add_id(&set->formats, id, format);
	return ring_add_event(ring, fd);
}

struct error *ring_set_add_trace(struct ring_set *set, int cpu, int fd)
{
	struct aux_ring trace;

	vec_for_each(known, &set->traces)
		if (known->cpu == cpu)
			return NULL;
	TRY(aux_ring_map(map_get(&set->by_place, place_of(RING_SAMPLES, cpu)), fd, &trace));
	vec_push(&set->traces, trace);
	return NULL;
}

void ring_set_drop_event(struct ring_set *set, int fd)
{
	u64 id;

	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
		map_remove(&set->formats.by_id, id);
}

static void queue_next(struct ring_set *set, struct ring_source *source)
{
	source->next = ring_peek(source->ring);
	if (source->next)
		order_add(&set->order, record_time(&set->formats, source->next, source->next->size), source);
}

/*
 * The kernel tells of a loss only with the next record that fits, which may come long after. Samples from in
 * between must not be named as if nothing had been lost.
 */
static void warn_of_loss(struct ring_set *set, u64 time)
{
	struct record loss = {
		.type = PERF_RECORD_LOST, .event = SIZE_MAX, .time = time, .pid = -1, .tid = -1, .cpu = -1
	};

	set->sink(set->context, RING_SIDE_BAND, &loss);
}

static void deliver(struct ring_set *set, const struct ring_source *source)
{
	struct record record;

	if (record_decode(&set->formats, source->next, source->next->size, &record)) {
		record.time -= set->clock_offset;
		set->sink(set->context, source->kind, &record);
	} else {
		log_verbose("CPU %d gave a malformed record of type %u", source->ring->cpu,
			    source->next->type);
	}
	/* Now is when it is fullest: it may have filled while the record was being dealt with. */
	set->samples_overflowed |= source->kind == RING_SAMPLES && ring_room(source->ring) < UINT16_MAX;
	ring_consume(source->ring, source->next);
	if (source->full && source->ring->tail == source->goal)
		warn_of_loss(set, record.time);
}

/*
 * The heads are read twice. Whatever caused a record within the first reading, such as the mmap before a
 * sample on another CPU, had been written by then, and so lies within the second.
 */
void ring_set_read(struct ring_set *set)
{
	size_t unfinished = 0;

	vec_for_each(source, &set->sources) {
		ring_refresh(source->ring);
		source->goal = source->ring->head;
		source->full =
			source->kind == RING_SIDE_BAND &&
			source->goal - source->ring->tail + LARGEST_SIDE_BAND_RECORD > source->ring->size;
		unfinished += source->ring->tail != source->goal;
	}
	if (!unfinished)
		return;
	vec_for_each(source, &set->sources) {
		ring_refresh(source->ring);
		queue_next(set, source);
	}
	while (unfinished) {
		struct ring_source *source = order_take(&set->order, UINT64_MAX);

		deliver(set, source);
		unfinished -= source->ring->tail == source->goal;
		queue_next(set, source);
	}
	set->order.heap.count = 0;
}

void ring_set_close(struct ring_set *set)
{
	loop_forget(set->loop, on_filling_up, set);
	vec_for_each(trace, &set->traces)
		aux_ring_unmap(trace);
	vec_free(&set->traces);
	vec_for_each(source, &set->sources)
		ring_close(source->ring);
	vec_free(&set->sources);
	map_free(&set->by_place);
	order_free(&set->order);
	record_formats_free(&set->formats);
}

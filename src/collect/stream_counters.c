#include "collect/stream_counters.h"

#include "collect/stream_queue.h"

/* PERF_FORMAT_GROUP: a count, and then these. */
struct group_value {
	u64 value, id;
	/* PERF_FORMAT_LOST follows, where the kernel has it. */
};

static struct map *last_values(struct stream_counters *counters, s32 tid)
{
	struct map_entry *entry = map_insert(&counters->last, counters->by_thread ? (u32)tid : 0);

	return entry->pointer = entry->pointer ?: NEW(struct map);
}

void stream_counters_rewrite(struct stream_counters *counters, const struct record *sample, void *values)
{
	size_t events = counters->events->events.count,
	       leader = counters->events->events.items[sample->event].leader;
	struct map *last = last_values(counters, sample->tid);
	u64 *words = values, count = words[0];
	/* An event that :W took out of its group is read alone. */
	size_t first = count == 1 ? sample->event : leader;

	for (u64 i = 0; i < count; i++) {
		struct group_value *member =
			(void *)(words + 1 + i * ((sample->sample.read.count - 1) / count));
		u64 before = MOVE_LEAVING(map_insert(last, member->id)->number, member->value);

		member->id = stream_id(first + i, events, sample->cpu);
		member->value = map_insert(&counters->sums, member->id)->number +=
			member->value - (before > member->value ? 0 : before);
	}
}

static void free_values(struct map *values)
{
	if (values)
		map_free(values);
	free(values);
}

void stream_counters_end_thread(struct stream_counters *counters, s32 tid)
{
	if (!counters->by_thread)
		return;
	free_values(map_get(&counters->last, (u32)tid));
	map_remove(&counters->last, (u32)tid);
}

void stream_counters_restart(struct stream_counters *counters)
{
	map_free(&counters->sums);
}

void stream_counters_free(struct stream_counters *counters)
{
	map_for_each(entry, &counters->last)
		free_values(entry->pointer);
	map_free(&counters->last);
	map_free(&counters->sums);
}

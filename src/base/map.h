/* A hash table from 64-bit keys to numbers or pointers. All zero is an empty one. */
#pragma once

#include "base/cleanup.h"
#include "base/util.h"

struct map_entry {
	u64 key;
	union {
		u64 number;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries; /* `capacity` slots in which key 0 means free, then one for key 0 itself */
	size_t capacity;
	size_t count;
	bool has_zero_key;
};

/* NULL if absent. An entry's address holds until the next map_insert() or map_remove(). */
struct map_entry *map_find(const struct map *map, u64 key);
/* The key's entry; a new one holds zero. */
struct map_entry *map_insert(struct map *map, u64 key);
void map_remove(struct map *map, u64 key);
/* The entry after `previous`, or the first after NULL, in no useful order. */
struct map_entry *map_next(const struct map *map, const struct map_entry *previous);
/* Frees the table, not what its values point at. */
void map_free(struct map *map);
#define AUTO_MAP AUTO_VALUE(map_free)

static inline void *map_get(const struct map *map, u64 key)
{
	const struct map_entry *entry = map_find(map, key);

	return entry ? entry->pointer : NULL;
}

static inline void map_put(struct map *map, u64 key, void *pointer)
{
	map_insert(map, key)->pointer = pointer;
}

/* The body may neither insert nor remove. */
#define map_for_each(entry, map) \
	for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

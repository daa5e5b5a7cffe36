#include "base/map.h"

#include "base/mem.h"

static size_t home_slot(const struct map *map, u64 key)
{
	key = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	return (key ^ key >> 32) & (map->capacity - 1);
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, u64 key)
{
	size_t slot = key ? home_slot(map, key) : map->capacity;

	while (map->entries[slot].key && map->entries[slot].key != key)
		slot = (slot + 1) & (map->capacity - 1);
	return &map->entries[slot];
}

static bool in_use(const struct map *map, const struct map_entry *entry)
{
	return entry->key || (map->has_zero_key && entry == &map->entries[map->capacity]);
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = MAX(8, 2 * old.capacity);
	map->entries = NEW_ARRAY(struct map_entry, map->capacity + 1);
	map_for_each(entry, &old)
		*probe(map, entry->key) = *entry;
	free(old.entries);
}

struct map_entry *map_find(const struct map *map, u64 key)
{
	if (!map->count)
		return NULL;
	struct map_entry *entry = probe(map, key);

	return in_use(map, entry) ? entry : NULL;
}

struct map_entry *map_insert(struct map *map, u64 key)
{
	if (4 * map->count >= 3 * map->capacity)
		grow(map);
	struct map_entry *entry = probe(map, key);

	if (!in_use(map, entry)) {
		*entry = (struct map_entry){ .key = key };
		map->has_zero_key |= !key;
		map->count++;
	}
	return entry;
}

void map_remove(struct map *map, u64 key)
{
	struct map_entry *entry = map_find(map, key);
	size_t mask = map->capacity - 1;

	if (!entry)
		return;
	map->count--;
	if (!key) {
		map->has_zero_key = false;
		return;
	}
	/* Move back each later entry that the hole would cut off from its home slot. */
	size_t hole = entry - map->entries;

	for (size_t slot = (hole + 1) & mask; map->entries[slot].key; slot = (slot + 1) & mask) {
		if (((slot - home_slot(map, map->entries[slot].key)) & mask) >= ((slot - hole) & mask)) {
			map->entries[hole] = map->entries[slot];
			hole = slot;
		}
	}
	map->entries[hole].key = 0;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *previous)
{
	if (!map->count)
		return NULL;
	for (size_t slot = previous ? previous - map->entries + 1 : 0; slot <= map->capacity; slot++)
		if (in_use(map, &map->entries[slot]))
			return &map->entries[slot];
	return NULL;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

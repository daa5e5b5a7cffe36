/*
 * A hash index over a vector whose items start with a key of at most 24 bytes. It holds only their numbers,
 * 4 bytes each, so that tables of millions of stacks stay small. All zero is an empty one.
 */
#pragma once

#include "base/vec.h"

struct id_table {
	u32 *slots; /* an item's number plus one, or 0 */
	size_t capacity;
};

static inline u64 id_table_hash_key(const void *key, size_t size)
{
	u64 words[3] = { 0 };

	memcpy(words, key, size);
	u64 hash = (words[0] ^ words[0] >> 29) * 0x9e3779b97f4a7c15ULL + words[1] +
		   (words[2] ^ words[2] >> 31) * 0xbf58476d1ce4e5b9ULL;

	hash = (hash ^ hash >> 32) * 0xd1b54a32d192ed03ULL;
	return hash ^ hash >> 32;
}

/* The slot of the item with this key, or the free one where it belongs. Makes room for one more item. */
static inline __attribute__((always_inline)) u32 *id_table_slot(struct id_table *table, const char *items,
								size_t count, size_t item_size,
								const void *key, size_t key_size)
{
	if (8 * count >= 5 * table->capacity) {
		free(table->slots);
		table->capacity = round_up_to_power_of_two(MAX(64, 2 * count));
		table->slots = NEW_ARRAY(u32, table->capacity);
		for (size_t i = 0; i < count; i++) {
			u64 at = id_table_hash_key(items + i * item_size, key_size);

			while (table->slots[at & (table->capacity - 1)])
				at++;
			table->slots[at & (table->capacity - 1)] = i + 1;
		}
	}
	for (u64 at = id_table_hash_key(key, key_size);; at++) {
		u32 *slot = &table->slots[at & (table->capacity - 1)];

		if (!*slot || memcmp(items + (*slot - 1) * item_size, key, key_size) == 0)
			return slot;
	}
}

/* The number of the item in `vec` whose first `key_size` bytes are those of *item; appends *item if none. */
#define id_table_intern(table, vec, item, key_size)                                         \
	({                                                                                  \
		u32 *slot_ = id_table_slot(table, (const char *)(vec)->items, (vec)->count, \
					   vec_item_size(vec), item, key_size);             \
		if (!*slot_) {                                                              \
			vec_push(vec, *(item));                                             \
			*slot_ = (vec)->count;                                              \
		}                                                                           \
		*slot_ - 1;                                                                 \
	})

/* The table can be used again, and then rebuilds itself. */
static inline void id_table_free(struct id_table *table)
{
	free(table->slots);
	*table = (struct id_table){ 0 };
}

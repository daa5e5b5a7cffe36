#include "base/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	BLOCK_BYTES = 64 * 1024
};

u64 hash_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}

/* Keys whose hashes collide take the following hash values; *hash ends on the key's own, or on a free one. */
static u32 search(const struct intern *table, const void *bytes, size_t size, u64 *hash)
{
	const struct map_entry *entry;

	for (*hash = hash_bytes(bytes, size); (entry = map_find(&table->by_hash, *hash)); ++*hash) {
		const struct interned *key = &table->keys.items[entry->number];

		if (key->size == size && (!size || memcmp(key->bytes, bytes, size) == 0))
			return entry->number;
	}
	return INTERN_ABSENT;
}

static const void *keep(struct intern *table, const void *bytes, size_t size)
{
	size_t padded = roundup(size + 1, 8);

	if (padded > table->unused_size) {
		table->unused_size = MAX(padded, MIN((size_t)BLOCK_BYTES, 256 * (table->keys.count + 1)));
		table->unused = mem_alloc(table->unused_size, 1);
		vec_push(&table->blocks, table->unused);
	}
	char *copy = table->unused;

	table->unused += padded;
	table->unused_size -= padded;
	return size ? memcpy(copy, bytes, size) : copy;
}

u32 intern_bytes(struct intern *table, const void *bytes, size_t size)
{
	u64 hash;
	u32 number = search(table, bytes, size, &hash);

	if (number == INTERN_ABSENT) {
		number = table->keys.count;
		map_insert(&table->by_hash, hash)->number = number;
		vec_push(&table->keys, (struct interned){ keep(table, bytes, size), size });
	}
	return number;
}

u32 intern_find(const struct intern *table, const void *bytes, size_t size)
{
	u64 hash;

	return search(table, bytes, size, &hash);
}

void intern_free(struct intern *table)
{
	vec_for_each(block, &table->blocks)
		free(*block);
	vec_free(&table->blocks);
	vec_free(&table->keys);
	map_free(&table->by_hash);
	*table = (struct intern){ 0 };
}

/*
 * Gives each distinct run of bytes a number, counting from 0, and keeps one copy of it: a string table, or
 * the index of any table whose key is wider than 64 bits. All zero is an empty one.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

#define INTERN_ABSENT UINT32_MAX

struct interned {
	const void *bytes; /* 8-byte aligned and followed by a NUL; stays in place until intern_free() */
	size_t size;
};

struct intern {
	VEC(struct interned) keys; /* by number */
	struct map by_hash;
	VEC(char *) blocks;
	char *unused; /* the rest of the last block */
	size_t unused_size;
};

/* A new key gets the number `keys.count` had before. Zero a struct's padding before using it as a key. */
u32 intern_bytes(struct intern *table, const void *bytes, size_t size);
u32 intern_find(const struct intern *table, const void *bytes, size_t size);
void intern_free(struct intern *table);
#define AUTO_INTERN AUTO_VALUE(intern_free)

static inline u32 intern_string(struct intern *table, const char *text)
{
	return intern_bytes(table, text, strlen(text));
}

static inline const char *intern_text(const struct intern *table, u32 number)
{
	return table->keys.items[number].bytes;
}

u64 hash_bytes(const void *bytes, size_t size);

/*
 * Reads binary data within its bounds, in either byte order. A read past the end gives zero and sets
 * `failed`, which sticks and leaves `offset` at the bad place, so a parser checks once after a run of reads.
 */
#pragma once

#include <string.h>

#include "base/util.h"

struct cursor {
	const u8 *bytes;
	size_t size;
	size_t offset;
	bool swap; /* the data's byte order is not ours */
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .bytes = bytes, .size = size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->offset;
}

/* The next `size` bytes, which may be unaligned, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, u64 size)
{
	if (cursor->failed || size > cursor->size - cursor->offset) {
		cursor->failed = true;
		return NULL;
	}
	cursor->offset += size;
	return cursor->bytes + cursor->offset - size;
}

static inline void cursor_seek(struct cursor *cursor, u64 offset)
{
	if (offset > cursor->size)
		cursor->failed = true;
	if (!cursor->failed)
		cursor->offset = offset;
}

static inline u8 cursor_u8(struct cursor *cursor)
{
	const u8 *byte = cursor_take(cursor, 1);

	return byte ? *byte : 0;
}

#define CURSOR_DEFINE_READ(bits)                                            \
	static inline u##bits cursor_u##bits(struct cursor *cursor)         \
	{                                                                   \
		const void *bytes = cursor_take(cursor, (bits) / 8);        \
		u##bits value = 0;                                          \
		if (bytes)                                                  \
			memcpy(&value, bytes, sizeof(value));               \
		return cursor->swap ? __builtin_bswap##bits(value) : value; \
	}
CURSOR_DEFINE_READ(16)
CURSOR_DEFINE_READ(32)
CURSOR_DEFINE_READ(64)

/* Unsigned LEB128, which is also protobuf's varint. */
static inline u64 cursor_varint(struct cursor *cursor)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u8 byte = cursor_u8(cursor);

		value |= (u64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor->failed = true;
	return 0;
}

/* A NUL-terminated string, or "" if its end is missing. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);
	size_t length = left ? strnlen((const char *)cursor->bytes + cursor->offset, left) : 0;

	return cursor_take(cursor, length + 1) ?: "";
}

#include "sym/build_id.h"

#include <elf.h>
#include <endian.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/intern.h"
#include "sym/hex.h"

static const char hex_digits[] = "0123456789abcdef";

/* A stand-in shows its size, so that a copy of the file under --symfs can be recognised. */
struct stand_in {
	char mark[4];
	u64 size; /* big-endian */
	u64 hash;
} __attribute__((packed));

static const char stand_in_mark[4] = { 0 };

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = MIN(size, (size_t)BUILD_ID_LIMIT) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id build_id_parse(const char *text)
{
	struct build_id id = { 0 };
	size_t length = strlen(text);

	if (length % 2 || strspn(text, "0123456789abcdefABCDEF") != length)
		return id;
	id.size = MIN(length / 2, (size_t)BUILD_ID_LIMIT);
	for (size_t i = 0; i < 2UL * id.size; i++)
		id.bytes[i / 2] = id.bytes[i / 2] << 4 | hex_digit(text[i]);
	return id;
}

struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text out = { 0 };

	for (size_t i = 0; i < id->size; i++) {
		out.text[2 * i] = hex_digits[id->bytes[i] >> 4];
		out.text[2 * i + 1] = hex_digits[id->bytes[i] & 15];
	}
	return out;
}

struct build_id build_id_in_notes(const void *notes, size_t size, size_t alignment, bool swap)
{
	struct cursor cursor = { .bytes = notes, .size = size, .swap = swap };

	while (cursor_left(&cursor)) {
		u32 name_size = cursor_u32(&cursor), value_size = cursor_u32(&cursor);
		u32 type = cursor_u32(&cursor);
		const void *name = cursor_take(&cursor, name_size);

		cursor_seek(&cursor, roundup(cursor.offset, alignment));
		const void *value = cursor_take(&cursor, value_size);

		if (name && value && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
			return build_id_from(value, value_size);
		cursor_seek(&cursor, roundup(cursor.offset, alignment));
	}
	return (struct build_id){ 0 };
}

struct build_id build_id_stand_in(const struct stat *status)
{
	const u64 identity[] = { status->st_dev, status->st_ino, status->st_mtim.tv_sec,
				 status->st_mtim.tv_nsec };
	struct stand_in id = { .size = htobe64(status->st_size),
			       .hash = hash_bytes(identity, sizeof(identity)) };

	return build_id_from(&id, sizeof(id));
}

u64 build_id_stand_in_size(const struct build_id *id)
{
	struct stand_in stand_in;

	memcpy(&stand_in, id->bytes, sizeof(stand_in));
	return memcmp(stand_in.mark, stand_in_mark, sizeof(stand_in_mark)) ? 0 : be64toh(stand_in.size);
}

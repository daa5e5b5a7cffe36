/* What identifies a file's contents, wherever the file is and whatever it is called. */
#pragma once

#include <string.h>

#include "base/util.h"

enum {
	BUILD_ID_LIMIT = 20, /* as in the kernel's records; a longer one is cut */
	BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_LIMIT + 1,
};

/* Size 0 means none. Unused bytes are zero, so the struct can serve as a key. */
struct build_id {
	u8 bytes[BUILD_ID_LIMIT];
	u8 size;
};

struct build_id_text {
	char text[BUILD_ID_TEXT_SIZE];
};

struct stat;

struct build_id build_id_from(const void *bytes, size_t size);
/* From hexadecimal. Size 0 if `text` is anything else. */
struct build_id build_id_parse(const char *text);
struct build_id_text build_id_format(const struct build_id *id);
/* The GNU build-id among ELF notes that are padded to `alignment`. Size 0 if there is none. */
struct build_id build_id_in_notes(const void *notes, size_t size, size_t alignment, bool swap);

/* The id of a file that has no build-id, made from its device, inode, size and mtime. */
struct build_id build_id_stand_in(const struct stat *status);
/* The size of the file that a stand-in was made for. 0 for a real build-id. */
u64 build_id_stand_in_size(const struct build_id *id);

/* Neither absent nor a stand-in. */
static inline bool build_id_is_real(const struct build_id *id)
{
	return id->size && !build_id_stand_in_size(id);
}

/* Sizes are not compared: old recordings pad every id to 20 bytes with zeros. */
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

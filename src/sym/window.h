/* Reads a file through a small buffer, so that a table of any size is scanned or searched in fixed memory. */
#pragma once

#include "base/cursor.h"
#include "base/strbuf.h"
#include "sym/effort.h"

enum {
	WINDOW_SEARCH = 4 << 10, /* block sizes: for scattered reads, */
	WINDOW_SCAN = 64 << 10,	 /* and for a pass from start to end */
	WINDOW_LIMIT = 16 << 20, /* the most that one view gives */
};

/* Set the first four; the rest starts as zero. */
struct window {
	int fd; /* borrowed */
	size_t block;
	bool swap;
	struct effort *effort; /* or NULL; once it has run out, the file seems empty */
	u64 offset;	       /* of `bytes` in the file */
	struct strbuf bytes;
};

void window_fill(struct window *window, u64 offset, size_t size);
/* A NUL-terminated string of up to 1 MiB, or NULL. It holds until the window's next use. */
const char *window_string(struct window *window, u64 offset);
void window_free(struct window *window);
#define AUTO_WINDOW AUTO_VALUE(window_free)

/* `size` bytes at `offset`, or fewer where the file ends. They hold until the window's next use. */
static inline struct cursor window_view(struct window *window, u64 offset, u64 size)
{
	size = MIN(size, (u64)WINDOW_LIMIT);
	if (offset - window->offset >= window->bytes.length ||
	    size > window->bytes.length - (offset - window->offset))
		window_fill(window, offset, size);
	size_t skipped = MIN(offset - window->offset, window->bytes.length);

	return (struct cursor){ .bytes = (const u8 *)window->bytes.text + skipped,
				.size = MIN(size, window->bytes.length - skipped),
				.swap = window->swap };
}

/* An address or size of an ELF class. */
static inline u64 cursor_word(struct cursor *cursor, bool is_64_bit)
{
	return is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

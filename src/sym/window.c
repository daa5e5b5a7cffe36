#include "sym/window.h"

enum {
	STRING_LIMIT = 1 << 20
};

void window_fill(struct window *window, u64 offset, size_t size)
{
	size_t wanted = roundup(offset % window->block + MAX(size, 1), window->block);

	if (!effort_spend(window->effort, wanted / EFFORT_BYTES_A_STEP))
		wanted = 0;
	window->offset = offset - offset % window->block;
	strbuf_truncate(&window->bytes, 0);
	ssize_t got = pread(window->fd, strbuf_extend(&window->bytes, wanted), wanted, (off_t)window->offset);

	strbuf_truncate(&window->bytes, MAX(got, 0));
}

const char *window_string(struct window *window, u64 offset)
{
	for (size_t size = 256; size <= STRING_LIMIT; size *= 4) {
		struct cursor view = window_view(window, offset, size);

		if (!effort_spend(window->effort, view.size / EFFORT_BYTES_A_STEP))
			break;
		if (memchr(view.bytes, '\0', view.size))
			return (const char *)view.bytes;
		if (view.size < size)
			break;
	}
	return NULL;
}

void window_free(struct window *window)
{
	strbuf_free(&window->bytes);
}

/* Pads what has just been added to a buffer, so that a column needs no temporary string. */
#pragma once

#include "base/strbuf.h"

/* Counts characters, not bytes. */
static inline long align_width(const char *text, size_t size)
{
	long width = 0;

	for (size_t i = 0; i < size; i++)
		width += (text[i] & 0xc0) != 0x80;
	return width;
}

/* Pads what was added since `start` to `width`, with spaces after it. */
static inline void align_left(struct strbuf *out, size_t start, long width)
{
	strbuf_repeat(out, ' ', width - align_width(strbuf_text(out) + start, out->length - start));
}

/* The same, with spaces before it. */
static inline void align_right(struct strbuf *out, size_t start, long width)
{
	size_t size = out->length - start;
	long padding = width - align_width(strbuf_text(out) + start, size);

	if (padding <= 0)
		return;
	strbuf_extend(out, padding);
	memmove(out->text + start + padding, out->text + start, size);
	memset(out->text + start, ' ', padding);
}

/* A growing run of bytes, kept NUL-terminated. All zero is an empty one. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/util.h"

struct strbuf {
	char *text; /* NULL until something is added */
	size_t length;
	size_t capacity;
};

void strbuf_grow(struct strbuf *buffer, size_t extra);
void strbuf_free(struct strbuf *buffer);
#define AUTO_STRBUF AUTO_VALUE(strbuf_free)

/* Adds `size` bytes for the caller to fill in. */
static inline char *strbuf_extend(struct strbuf *buffer, size_t size)
{
	if (!buffer->text || buffer->capacity - buffer->length <= size)
		strbuf_grow(buffer, size);
	buffer->length += size;
	buffer->text[buffer->length] = '\0';
	return buffer->text + buffer->length - size;
}

static inline void strbuf_add_bytes(struct strbuf *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(strbuf_extend(buffer, size), bytes, size);
}

static inline void strbuf_add(struct strbuf *buffer, const char *text)
{
	strbuf_add_bytes(buffer, text, strlen(text));
}

static inline void strbuf_add_char(struct strbuf *buffer, char character)
{
	*strbuf_extend(buffer, 1) = character;
}

/* Adds nothing if `count` is negative, so that padding needs no check. */
static inline void strbuf_repeat(struct strbuf *buffer, char character, long count)
{
	if (count > 0)
		memset(strbuf_extend(buffer, count), character, count);
}

static inline void strbuf_truncate(struct strbuf *buffer, size_t length)
{
	if (length < buffer->length) {
		buffer->length = length;
		buffer->text[length] = '\0';
	}
}

static inline const char *strbuf_text(const struct strbuf *buffer)
{
	return buffer->text ?: "";
}

PRINTF_LIKE(2, 3) void strbuf_format(struct strbuf *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void strbuf_vformat(struct strbuf *buffer, const char *format, va_list arguments);
/* The caller frees the text; the buffer is left empty. */
char *strbuf_take(struct strbuf *buffer);

/* In a variadic function: adds `format` with the arguments that follow it. */
#define STRBUF_ADD_VARARGS(buffer, format)                  \
	do {                                                \
		va_list arguments_;                         \
		va_start(arguments_, format);               \
		strbuf_vformat(buffer, format, arguments_); \
		va_end(arguments_);                         \
	} while (0)

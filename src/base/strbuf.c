#include "base/strbuf.h"

#include "base/mem.h"

void strbuf_grow(struct strbuf *buffer, size_t extra)
{
	buffer->capacity = MAX(buffer->length + extra + 64, 2 * buffer->capacity);
	buffer->text = mem_resize(buffer->text, buffer->capacity, 1);
	buffer->text[buffer->length] = '\0';
}

void strbuf_free(struct strbuf *buffer)
{
	free(buffer->text);
	*buffer = (struct strbuf){ 0 };
}

void strbuf_format(struct strbuf *buffer, const char *format, ...)
{
	STRBUF_ADD_VARARGS(buffer, format);
}

void strbuf_vformat(struct strbuf *buffer, const char *format, va_list arguments)
{
	char *end = strbuf_extend(buffer, 0);
	size_t room = buffer->capacity - buffer->length;
	va_list again;

	va_copy(again, arguments);
	int length = vsnprintf(end, room, format, arguments);

	if (length > 0) {
		end = strbuf_extend(buffer, length);
		if ((size_t)length >= room)
			vsnprintf(end, length + 1UL, format, again);
	}
	va_end(again);
}

char *strbuf_take(struct strbuf *buffer)
{
	char *text = buffer->text ?: mem_string("");

	*buffer = (struct strbuf){ 0 };
	return text;
}

#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("tally: out of memory\nRaise the memory limit, or watch less at once.\n", stderr);
		_Exit(1);
	}
	return memory;
}

void *mem_alloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

void *mem_copy(const void *memory, size_t size)
{
	void *copy = mem_resize(NULL, size, 1);

	return size ? memcpy(copy, memory, size) : copy;
}

char *mem_string(const char *text)
{
	return checked(strdup(text));
}

char *mem_string_n(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *mem_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return checked(text);
}

#include "base/mem.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

char *mem_string_or_null(const char *text)
{
	return text ? mem_string(text) : NULL;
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

/*
 * The Makefile sends the allocations of the libraries that are linked in through these. libdw and libelf
 * crash when one fails, or take the file for one without DWARF. But a size that the machine could never give
 * comes from a damaged file, which they do report.
 */
static void *checked_if_possible(void *memory, size_t count, size_t size)
{
	if (memory || !count || !size || count > (size_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / size)
		return memory;
	return checked(NULL);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(tsearch) __real_tsearch, __wrap_tsearch;

void *__wrap_malloc(size_t size)
{
	return checked_if_possible(__real_malloc(size), 1, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return checked_if_possible(__real_calloc(count, size), count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
	return checked_if_possible(__real_realloc(memory, size), 1, size);
}

void *__wrap_tsearch(const void *key, void **root, comparison_fn_t compare)
{
	return checked(__real_tsearch(key, root, compare));
}
/* NOLINTEND(bugprone-reserved-identifier) */

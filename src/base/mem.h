/*
 * Allocation that never returns NULL: out of memory, tally says so and exits. Code that takes a size from a
 * file or from another process bounds it first.
 */
#pragma once

#include "base/util.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed. */
ALLOCATES void *mem_alloc(size_t count, size_t size);
/* What is added is not zeroed. */
ALLOCATES void *mem_resize(void *memory, size_t count, size_t size);
ALLOCATES void *mem_copy(const void *memory, size_t size);
ALLOCATES char *mem_string(const char *text);
/* Passes NULL through. */
MUST_CHECK char *mem_string_or_null(const char *text);
ALLOCATES char *mem_string_n(const char *text, size_t length);
ALLOCATES PRINTF_LIKE(1, 2) char *mem_format(const char *format, ...);

#define NEW(type) ((type *)mem_alloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)mem_alloc(count, sizeof(type)))

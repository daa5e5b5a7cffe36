/* Reading what people and the kernel write: numbers, prefixes and near misses. */
#pragma once

#include <string.h>

#include "base/strbuf.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* What follows `prefix` in `text`, or NULL if `text` starts otherwise. */
static inline const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

bool text_ends_with(const char *text, const char *suffix);
/* Cuts white space from both ends, in place, and returns the new start. */
char *text_trim(char *text);
/* In place. Returns `text`. */
char *text_lower(char *text);
/* The whole of `text` as a decimal or 0x number. False if anything else is there, or if it does not fit. */
bool text_to_u64(const char *text, u64 *out);
/* The number on the line "KEY: NUMBER" of a file such as /proc/PID/status, or 0. `text` may be NULL. */
u64 text_field(const char *text, const char *key);

/*
 * Appends the words of `text` from column `indent`, in lines of up to `width` columns. It goes on in the last
 * line of `out`, if that leaves a gap before `indent`.
 */
void text_wrap(struct strbuf *out, const char *text, size_t indent, size_t width);

/* Finds the known name most like a mistyped one: set `typed`, offer each name, read `best`. */
struct nearest_name {
	const char *typed;
	const char *best; /* borrowed; NULL while nothing is close */
	size_t distance;
};

void nearest_name_offer(struct nearest_name *nearest, const char *name);

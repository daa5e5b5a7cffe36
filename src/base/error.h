/*
 * Errors carry a message. NULL is success. The code that fails says what it tried and on what, callers add
 * context or a remedy, and main() prints it once.
 */
#pragma once

#include <errno.h>

#include "base/cleanup.h"
#include "base/mem.h"

struct error {
	int code; /* an errno value, for callers that fall back */
	char *message;
	char *remedy; /* what the user can do about it, or NULL */
};

ALLOCATES PRINTF_LIKE(2, 3) struct error *error_new(int code, const char *format, ...);
/* As error_new(), with ": " and the text of `code` added. The sign of `code` is ignored, for libbpf. */
ALLOCATES PRINTF_LIKE(2, 3) struct error *error_system(int code, const char *format, ...);
/* Puts "CONTEXT: " before the message. Passes NULL through. */
MUST_CHECK PRINTF_LIKE(2, 3) struct error *error_prefix(struct error *err, const char *format, ...);
/* Sets the remedy, which is printed on lines of its own. Passes NULL through. */
MUST_CHECK PRINTF_LIKE(2, 3) struct error *error_remedy(struct error *err, const char *format, ...);
/* With its remedy. Passes NULL through. */
MUST_CHECK struct error *error_copy(const struct error *err);
/* Frees the error and gives NULL if its code is `harmless`, as for a task that has just gone. */
MUST_CHECK struct error *error_unless(struct error *err, int harmless);
/* The first of the two that is an error, or NULL. Frees the other. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);
/* Prints to standard error, with control characters made harmless. */
void error_print(const struct error *err);
void error_free(struct error *err);
DEFINE_AUTO(struct error, error_free)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                \
	do {                                     \
		struct error *failure_ = (call); \
		if (failure_)                    \
			return failure_;         \
	} while (0)

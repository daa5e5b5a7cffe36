/* What every unit test includes: cmocka, with the headers that it needs first, and checks on errors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define assert_ok(call)                                       \
	do {                                                  \
		struct error *unexpected_ = (call);           \
		if (unexpected_)                              \
			fail_msg("%s", unexpected_->message); \
	} while (0)

#define assert_contains(text, part)                                      \
	do {                                                             \
		if (!strstr(text, part))                                 \
			fail_msg("'%s' does not hold '%s'", text, part); \
	} while (0)

/* `call` must fail, with `part` in its message or its remedy. */
#define assert_fails(call, part) assert_error_says(call, part)

static inline void assert_error_says(struct error *err, const char *part)
{
	AUTO_FREE char *said =
		err ? mem_format("%s\n%s", err->message, err->remedy ?: "") : mem_string("no error");

	error_free(err);
	assert_contains(said, part);
}

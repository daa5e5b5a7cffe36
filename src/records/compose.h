/* Puts an unwound stack into a sample as its call chain, in place of the stack's copy that it came from. */
#pragma once

#include "base/strbuf.h"
#include "records/record.h"
#include "sym/unwind.h"

/*
 * Appends the sample, which is in our byte order, with `user` after the kernel's part of its chain, and
 * without the user registers and stack that it may have. Every other field stays as it is.
 */
void compose_sample(struct strbuf *out, const struct record *record, bool has_stack_copy,
		    const struct unwind_stack *user);

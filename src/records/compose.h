/* Puts an unwound stack into a sample as its call chain, in place of the copy of the stack that it came from.
 */
#pragma once

#include "base/strbuf.h"
#include "records/record.h"
#include "sym/unwind.h"

/*
 * Appends the sample, which is in our byte order, with `user` after the kernel's part of its chain, and
 * without its user registers and stack. Every other field stays as it is.
 */
void compose_sample(struct strbuf *out, const struct record *sample, const struct unwind_stack *user);

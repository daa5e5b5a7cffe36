/* Rules for Go code. Its frame pointers alone would hide the caller of every function that has no frame. */
#pragma once

#include "sym/go_table.h"
#include "sym/unwind_rules.h"

/* Appends the function's rows, by the linker's addresses. */
void unwind_go_run(enum unwind_arch arch, const struct go_function *function, unwind_rows *out);

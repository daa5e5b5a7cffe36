/* Runs a function's call frame instructions (DWARF 5, section 6.4) and reduces each row to an unwind rule. */
#pragma once

#include "sym/eh_frame.h"
#include "sym/unwind_rules.h"

/* Appends a row. It replaces any that start at or after it, and merges with an equal one before it. */
void unwind_rows_add(unwind_rows *rows, u64 start, struct unwind_rule rule);
/* Appends the function's rows, by the linker's addresses, up to `end` at least. */
void unwind_cfi_run(enum unwind_arch arch, const struct fde *fde, u64 end, unwind_rows *out);

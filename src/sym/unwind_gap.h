/* Rules for code that no table describes, but whose shape is known: entry points, PLTs and trampolines. */
#pragma once

#include "sym/unwind_rules.h"

/* The rule at a function's first instruction. */
struct unwind_rule unwind_gap_frameless(enum unwind_arch arch);
/* Appends rows for the linker's addresses from `start` up to `end`. Other code follows the frame pointer. */
void unwind_gap_fill(enum unwind_arch arch, const struct elf_file *file, u64 start, u64 end,
		     unwind_rows *out);

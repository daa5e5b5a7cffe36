/*
 * Asks the running kernel for single symbols, through a program that takes a struct symbol_query. Reading all
 * of /proc/kallsyms costs 50 ms and 5 MB or more, and a profile needs a hundredth of it.
 */
#pragma once

#include "sym/kallsyms.h"

/* Gives an empty table the bounds of the kernel's text, unless /proc/kallsyms would hide them too. */
void kernel_lookup_bounds(int program_fd, struct kallsyms *table);
/* Adds the function that each question is in, if that is in the text or in a module. */
void kernel_lookup_functions(int program_fd, const struct inquiry *inquiry, struct kallsyms *table);

/*
 * Shared libraries that are opened on first use, because linking them would slow the start of every command.
 * The static binary has src/static.c in place of library.c.
 */
#pragma once

#include "base/error.h"

/* Lines for --version on what this build goes without. */
extern const char library_limits[];

/* The library stays loaded, and opening it again is cheap. The error names `package`, which has it. */
MUST_CHECK struct error *library_open(const char *soname, const char *package, void **out);
void *library_symbol(void *library, const char *name);

/* A function of an open library, with the type that its header gives it. */
#define LIBRARY_FUNCTION(library, function) ((__typeof__(&function))library_symbol(library, #function))

/* Shared libraries that are opened on first use, because linking them would slow the start of every command.
 */
#pragma once

#include <dlfcn.h>

#include "base/error.h"

/* The library stays loaded, and opening it again is cheap. The error names `package`, which has it. */
MUST_CHECK struct error *library_open(const char *soname, const char *package, void **out);

/* A function of an open library, with the type that its header gives it. */
#define LIBRARY_FUNCTION(library, function) ((__typeof__(&function))dlsym(library, #function))

/* C++ and Rust names as perf shows them: without parameters, clone suffixes or hashes. */
#pragma once

#include "base/map.h"
#include "model/profile.h"

/* The readable name, for the caller to free. NULL if `name` is not mangled. */
char *demangle(const char *name);
/*
 * Adds a function under its readable name; `name` may be NULL. `known` remembers the names by their address,
 * so they must outlive it.
 */
u32 demangle_function(struct profile *profile, struct map *known, const char *name, u64 start);

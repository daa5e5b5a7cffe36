/* C++ and Rust names as perf shows them: without parameters, clone suffixes or hashes. */
#pragma once

/* The readable name, for the caller to free. NULL if `name` is not mangled. */
char *demangle(const char *name);

/* Reads a JIT's jit-PID.dump, which has each function's name, code and lines, and when it came or moved. */
#pragma once

#include "sym/inquiry.h"
#include "sym/cache.h"

/* Reads the whole file again, and drops what it names from the inquiry. `cache` may be NULL. */
void jitdump_name(int fd, struct inquiry *inquiry, struct cache *cache);

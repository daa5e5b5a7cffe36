/* Names sampled JIT code from its process's jit-PID.dump. */
#pragma once

#include "sym/inquiry.h"
#include "sym/cache.h"

/* Reads the whole file again, and drops what it names from the inquiry. `cache` may be NULL. */
void jitdump_name(int fd, struct inquiry *inquiry, struct cache *cache);

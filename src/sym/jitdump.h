/* Names sampled JIT code from its process's jit-PID.dump. */
#pragma once

#include "sym/inquiry.h"
#include "sym/cache.h"

/*
 * Reads the whole file again, and drops what it names from the inquiry. A record from after `latest` is taken
 * to be stamped by another clock than the samples. `cache` may be NULL.
 */
void jitdump_name(int fd, u64 latest, struct inquiry *inquiry, struct cache *cache);

/* The events that sample memory accesses on this machine: Intel's PEBS, AMD's IBS or Arm's SPE. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum memory_operation {
	MEMORY_LOADS = 1,
	MEMORY_STORES = 2,
};

enum {
	MEMORY_DEFAULT_LATENCY = 30
};

struct memory_wishes {
	u32 operations;
	u64 least_latency;     /* of a load, in cycles */
	const char *modifiers; /* such as "u" */
};

/* Appends them as -e takes them. */
MUST_CHECK struct error *memory_events(const struct memory_wishes *wishes, strvec *out);

/* How near tally is to the memory limit of its own cgroup, past which the kernel kills it or a neighbour. */
#pragma once

#include "base/util.h"

/* Bytes under the tightest limit, less what cannot be reclaimed. UINT64_MAX if there is none. */
u64 cgroup_memory_room(void);

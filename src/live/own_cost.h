/* What this process takes of the machine, as the kernel tells it. */
#pragma once

#include "target/prog_tail_calls.h"

struct own_holdings {
	u64 resident_bytes;
	u64 map_bytes; /* of BPF maps, mapped or not */
	u64 descriptors;
};

struct own_holdings own_holdings(void);
/* The BPF programs of tally's that it has loaded. The caller frees the vector. */
prog_ids own_programs(void);

/* Programs that do nothing. What is measured of them is the cost of the measuring, or of their hook. */
#include "bpf/kernel.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define EMPTY(name, section, verdict) \
	SEC(section)                  \
	int name(void *context)       \
	{                             \
		return verdict;       \
	}

EMPTY(tally_empty, "socket", 0)
EMPTY(tally_empty_raw, "raw_tp", 0)
EMPTY(tally_empty_in, "fentry", 0)
EMPTY(tally_empty_out, "fexit", 0)
/* A probe is ours, and 0 spares it perf's handling. On a tracepoint, 0 would hide the hit from others. */
EMPTY(tally_empty_at, "kprobe", 0)
EMPTY(tally_empty_tp, "tracepoint", 1)

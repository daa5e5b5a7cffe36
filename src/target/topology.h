/* Where a CPU sits in the machine, for -A and the --per-core family of views. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

enum place_kind {
	PLACE_MACHINE,
	PLACE_CPU,
	PLACE_CORE,
	PLACE_CACHE,
	PLACE_CLUSTER,
	PLACE_DIE,
	PLACE_SOCKET,
	PLACE_NODE,
};

/*
 * Members that the kind does not use are 0, so equal places have equal bytes. Ids are sysfs's, of any size.
 */
struct cpu_place {
	enum place_kind kind;
	int node, socket, die, cluster, cache_level, cache, core, cpu;
	int is_whole; /* stands for all the places of its kind, for a count that cannot be split */
};

/* `cache_level` is for PLACE_CACHE, where 0 means the last level. Reads sysfs, so the CPU must be online. */
struct cpu_place place_of_cpu(int cpu, enum place_kind kind, int cache_level);
/* In the order that perf prints them. */
int place_compare(const struct cpu_place *a, const struct cpu_place *b);
/* perf's label: CPU3, S0-D0-C1, S0-D0-L3-ID0, S0-D0-CLS0, S36-D0, S0 or N0. */
void place_format(const struct cpu_place *place, struct strbuf *out);

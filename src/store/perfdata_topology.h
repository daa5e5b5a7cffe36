/* Where each CPU of a recording's machine sat, from the features that describe it. */
#pragma once

#include "base/cpuset.h"
#include "store/perfdata_header.h"
#include "target/topology.h"

/* Adds this machine's nodes and caches to what perfdata_add_machine() tells of its cores. */
void perfdata_add_nodes_and_caches(struct perfdata_header *header);
/* As place_of_cpu(), for each of `cpus`. `places` is by CPU. Fails if the recording does not tell. */
MUST_CHECK struct error *perfdata_places(const struct perfdata_header *header, const struct cpuset *cpus,
					 enum place_kind kind, int cache_level, struct cpu_place *places);

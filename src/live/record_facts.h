/* What a live profile says about its machine and its run. */
#pragma once

#include "model/profile.h"

/* Adds the facts of `report --header`. `argv` is tally's command line. */
void record_facts_add(struct profile *profile, char **argv, const char *engine);
/* Adds the fact that records of tasks and mappings were lost, if any were. */
void record_facts_add_lost_side_band(struct profile *profile, u64 records);

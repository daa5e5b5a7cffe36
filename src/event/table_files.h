/* Finds the tables for a CPU: among those that are compiled in, and under $TALLY_PMU_EVENTS. */
#pragma once

#include "event/tables.h"

/* Adds the vendor's, then tally's own, and sorts them. */
MUST_CHECK struct error *table_files_load(struct tables *tables, const char *cpu_id);
/* Adds one of pmu-events/, such as "common/stat-figures". */
MUST_CHECK struct error *table_files_add_built_in(struct tables *tables, const char *name, const char *pmu);

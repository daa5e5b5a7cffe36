/* `report --tasks`: the tasks that a perf.data tells of, each below the one that made it. */
#pragma once

#include "store/perfdata.h"

/* Reads the file to its end. */
MUST_CHECK struct error *task_tree_write(struct perfdata *file, FILE *out);

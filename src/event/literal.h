/* The facts of the machine that an expression names with #, such as #num_cpus. */
#pragma once

#include "event/pmu.h"

/* What a row of counts covers. */
struct literal_scope {
	bool whole_cores; /* every thread of each core, whatever runs there */
	bool one_socket;  /* so the machine's sizes are those of a socket */
};

/* `name` has its #, and may be in any case. */
MUST_CHECK struct error *literal_value(const char *name, struct pmu_set *pmus, struct literal_scope scope,
				       double *out);

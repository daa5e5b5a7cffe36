/* Threads or processes that start a benchmark's work together. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "base/vec.h"

/* Returns 0, or the errno of what failed. */
typedef int crew_work(void *argument);

/* All zero, but for the flags. */
struct crew {
	bool processes; /* rather than threads */
	bool pinned;	/* threads only: each to the next of the CPUs that tally may use */

	VEC(struct crew_member *) members;
	struct crew_gate *gate;
};

/* The member waits until crew_release(). */
MUST_CHECK struct error *crew_add(struct crew *crew, crew_work *work, void *argument);
/* Waits until all are ready, and lets them go. Returns the time at which the first could start. */
u64 crew_release(struct crew *crew);
/* Waits for them to end, and gives the first failure. A crew that was never released ends without working. */
MUST_CHECK struct error *crew_finish(struct crew *crew);
/* How many CPUs tally may use. */
int crew_cpus(void);

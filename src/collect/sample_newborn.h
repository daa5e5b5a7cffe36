/*
 * Threads that are born while events are being opened on a running process. Such a thread has inherited the
 * events that its parent had by then, and must get the others, but none twice.
 */
#pragma once

#include "collect/sample_sites.h"
#include "collect/side_band.h"

struct birth {
	pid_t tid, parent;
	u64 time;
};

/* All zero, but for the first two. */
struct newborn {
	struct side_band *side_band;
	struct sample_sites *sites;

	VEC(struct birth) births;
	bool settled;
};

/* Takes each side-band record. */
void newborn_follow(struct newborn *newborn, const struct record *record);
/* Call once the events are open, and before they are enabled. Frees what `newborn` holds. */
MUST_CHECK struct error *newborn_adopt(struct newborn *newborn);

/*
 * The order of a pprof file. Frames go by file and offset, and rows by their stacks from the outermost
 * frame in, so that neighbours look alike: they compress well, and read back without look-ups.
 */
#pragma once

#include "model/profile.h"

struct pprof_order {
	VEC(u32) frames;   /* those that rows and branches use */
	u32 *location_ids; /* by frame: its place in `frames`, from 1 */
	u32 *rows;	   /* all of them; those with equal stack and labels are adjacent */
};

/* Takes time in proportion to the profile's stacks, whatever their depth. */
struct pprof_order pprof_order_of(const struct profile *profile);
void pprof_order_free(struct pprof_order *order);

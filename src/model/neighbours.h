/* A function's direct callers and callees. */
#pragma once

#include "model/forest.h"

/* A sample counts once for each neighbour, however often its stack passes through the two. */
struct neighbour {
	u32 frame; /* any of its frames, or FOREST_ROOT or FOREST_UNFINISHED where the stack ends */
	struct amount amount;
};

typedef VEC(struct neighbour) neighbour_list;

/* All zero is an empty one. */
struct neighbours {
	u32 frame; /* one of the function's own, if `total` is not 0 */
	struct amount self, total;
	neighbour_list callers, callees; /* the heaviest first */
};

/* Tells a frame's function from others, and is the same in every profile. */
u64 function_lasting_id(const struct profile *profile, u32 frame);

void neighbours_find(struct neighbours *out, const struct profile *profile, u32 event, u64 function);
void neighbours_free(struct neighbours *neighbours);

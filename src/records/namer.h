/* Names the frames of batches through sym, and gives each its frame in a profile. */
#pragma once

#include "records/batch_contents.h"

/* All zero, but for `profile`. */
struct namer {
	struct profile *profile;
	struct map unnamed_jit; /* by the dso's number */
	strvec advice;		/* how to get names for code that has none; each sentence once */
	u64 jit_cost;		/* the CPU time that the latest namer_name() spent on JIT code */
};

/* The profile's number for each frame of each batch in turn. The caller frees the array. */
u32 *namer_name(struct namer *namer, const batch_list *batches);
/* For a batch that batch_frames() fills: sets the numbers of its frames from `first` on. */
void namer_name_from(struct namer *namer, const struct batch *batch, u32 first, u32 *numbers);
/* The profile's number for the byte before a kernel frame of the batch. */
u32 namer_name_before(struct namer *namer, const struct batch *batch, u32 frame);
/* Asks again about JIT code, whose runtime may have written names since. `last` gives up on the rest. */
void namer_retry(struct namer *namer, bool last);
void namer_free(struct namer *namer);

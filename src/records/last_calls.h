/*
 * A kernel caller is kept as its return address, since it may as well be an interrupted instruction. But a
 * call that never returns can be the last thing in its function, and then that address starts the next one.
 * Only names tell the two apart, so such frames are put right once their batch has been named.
 */
#pragma once

#include "records/namer.h"

struct last_calls {
	struct namer *namer;
	const struct batch *batch;
	const u32 *numbers; /* the profile's, by the batch's frame */
	bool *starts_function;
	struct map calls; /* from the batch's frame to the profile's for the byte before it */
	VEC(u32) stack;
};

/* Of two named frames of the profile. `callee` must have been put right already: such calls come in chains.
 */
bool last_calls_is_one(const struct profile *profile, u32 caller, u32 callee);

/* All three are borrowed. */
struct last_calls last_calls_of(struct namer *namer, const struct batch *batch, const u32 *numbers);
void last_calls_free(struct last_calls *calls);
/* The profile's numbers for the frames of one of the batch's stacks. Valid until the next call. */
const u32 *last_calls_stack(struct last_calls *calls, const u32 *stack, size_t depth);

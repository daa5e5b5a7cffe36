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
};

/* All three are borrowed. */
struct last_calls last_calls_of(struct namer *namer, const struct batch *batch, const u32 *numbers);
void last_calls_free(struct last_calls *calls);
/* For last_calls_frame(). */
u32 last_calls_settle(struct last_calls *calls, u32 frame, u32 callee);

/* The profile's number for entry `index` of one of the batch's stacks. */
static inline u32 last_calls_frame(struct last_calls *calls, const u32 *stack, size_t index)
{
	u32 frame = stack[index];

	return index && calls->starts_function[frame] ? last_calls_settle(calls, frame, stack[index - 1])
						      : calls->numbers[frame];
}

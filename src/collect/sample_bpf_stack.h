/* The stacks that the programs send: finishes those that missed, and turns them into rows of a batch. */
#pragma once

#include "collect/sample_bpf_cache.h"

/* A message with its frames. In the ring and on the heap it has only as many as it uses. */
struct sample_stack {
	struct sample_message message;
	u64 frames[];
};

static inline size_t sample_stack_size(const struct sample_stack *stack)
{
	return sizeof(*stack) + (stack->message.kernel_depth + stack->message.user_depth) * sizeof(u64);
}

/* What follows the frames of a stack that is still to be finished, or NULL. */
static inline const struct sample_rest *sample_stack_rest(const struct sample_stack *stack)
{
	return stack->message.result == UNWIND_MORE
		       ? (const void *)((const u8 *)stack + sample_stack_size(stack))
		       : NULL;
}

struct sample_finisher {
	struct sampler_host *host;
	struct sample_cache cache;
	u64 caught_up; /* the side-band has been followed up to here */
	struct unwind_stack user;
	struct strbuf finished;
	struct map pieces; /* PIECE_SIZE bytes each, by piece_key() */
	struct strbuf joined;
};

/*
 * Unwinds what the kernel left, from the `size` bytes at the rest's `stack_address`, and updates the cache.
 * The result is `stack` itself or a copy, which holds until the next call.
 */
const struct sample_stack *sample_stack_finish(struct sample_finisher *finisher,
					       const struct sample_stack *stack, const void *bytes,
					       size_t size);
/* As that, for a message from the ring, which brings its bytes along or follows their pieces. */
const struct sample_stack *sample_stack_finish_sent(struct sample_finisher *finisher,
						    const struct sample_stack *stack);
/* Every MESSAGE_PIECE must come here, in the order of its CPU's messages. */
void sample_stack_keep_piece(struct sample_finisher *finisher, const struct sample_piece *piece);
/* The sample without its stack. It borrows `message`. */
struct batch_sample sample_message_task(const struct sample_finisher *finisher,
					const struct sample_message *message, u64 time);
/* Its row, as of `time`. */
u32 sample_stack_row(struct sample_finisher *finisher, const struct sample_stack *stack, u64 time,
		     const struct batch_label *labels, size_t label_count, struct batch *batch);
void sample_finisher_free(struct sample_finisher *finisher);

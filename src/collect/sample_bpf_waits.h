/* The user-space half of --off-cpu: the stacks that waits are keyed by, and the first and last waits. */
#pragma once

#include "collect/sample_bpf_stack.h"

/* All zero, but for `finisher`. */
struct sample_waits {
	struct sample_finisher *finisher;
	struct map stacks;   /* by key, of struct sample_stack */
	VEC(u64) spent;	     /* the keys of those whose last wait has ended; one that missed has only one */
	size_t spent_before; /* how many of them at the last drain */
	size_t last_in_use;  /* how many could not be retired the last time */
	struct strbuf open;  /* the messages of those that were open at the stop */
	u64 reported_untracked;
};

/* Starts timing, also of the tasks that are waiting now. */
MUST_CHECK struct error *sample_waits_start(struct sample_waits *waits);
/* Stops timing. Even if it fails, read the ring and the table, and then call sample_waits_add_open(). */
MUST_CHECK struct error *sample_waits_stop(struct sample_waits *waits);
void sample_waits_add_open(struct sample_waits *waits, struct batch *batch);
/* After that, so that timing can start again. */
MUST_CHECK struct error *sample_waits_forget_open(struct sample_waits *waits);
void sample_waits_free(struct sample_waits *waits);

/* Takes a finished MESSAGE_WAIT_STACK. */
void sample_waits_remember(struct sample_waits *waits, const struct sample_stack *stack);
/* Adds a row of the kernel's, or a MESSAGE_WAIT. */
void sample_waits_add(struct sample_waits *waits, const struct sample_row *row, struct batch *batch);
void sample_waits_add_message(struct sample_waits *waits, const struct sample_message *wait,
			      struct batch *batch);
/* Call after each table has been drained. */
void sample_waits_forget_spent(struct sample_waits *waits);
/*
 * Call after that. Each thread and each change of mappings brings new keys, so once there are many stacks,
 * all go that no task is waiting in. Those that are still needed are announced again.
 */
MUST_CHECK struct error *sample_waits_retire_stacks(struct sample_waits *waits);
/* Adds the waits that the programs could not time since the last call. */
void sample_waits_add_losses(struct sample_waits *waits, struct batch *batch);

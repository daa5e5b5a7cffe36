/*
 * Fills the programs' cache of mappings and unwind rules, as their misses ask. It only appends, and starts
 * afresh when any part is full, so its memory is fixed and it follows the code that is hot now.
 */
#pragma once

#include "base/intern.h"
#include "collect/sample_bpf_kernel.h"
#include "sym/unwind.h"

/* All zero, but for the first three, until it is used. */
struct sample_cache {
	struct sample_kernel *kernel;
	struct unwinder *unwinder;
	bool is_thrifty; /* samples are so rare that most rules would go unused */

	size_t used_slots, used_mappings, used_entries;
	struct intern rules;	/* numbered as in the kernel */
	struct map generations; /* by a process's key: which state of its mappings the kernel has */
	struct map unread;	/* the numbers of files that were out of reach when their rules were cached */
	unwind_rows rows;
};

/*
 * Brings the cache up to date with what a message's process maps, and with the rules for its finished user
 * frames. `process` is NULL if it is unknown.
 */
void sample_cache_update(struct sample_cache *cache, const struct sample_message *message,
			 struct process *process, const u64 *user_frames);
void sample_cache_free(struct sample_cache *cache);

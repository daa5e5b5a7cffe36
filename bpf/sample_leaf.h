/*
 * A sample without a stack. It needs no cache of mappings: its row is keyed by what the kernel has mapped at
 * its address.
 */
#pragma once

#include "bpf/sample_code.h"
#include "bpf/sample_task.h"

/* Returns whether other code may soon take the address. */
static __always_inline bool add_user_leaf(struct walk *walk, struct task_struct *task, u64 address)
{
	struct sample_message *message = &walk->message;
	struct vma_facts seen = {};

	find_vma(address, &walk->tree_node, &seen);

	u64 file = sample_mix(process_key(task), inode_hash(&seen));

	message->user_depth = 1;
	message->key = sample_mix(sample_mix(message->key, file), file_base(&seen));
	/* User space is woken to open the file while the process lives. */
	message->missed = message->pid && !was_announced(file);
	if (message->missed)
		note_announced(file);
	return !seen.is_lasting;
}

static __always_inline void add_leaf(struct walk *walk, struct task_struct *task, u64 address)
{
	struct sample_message *message = &walk->message;

	walk->frames[0] = address;
	message->key = sample_mix(message->key, address);
	message->kernel_depth = is_kernel_address(address);
	if (is_kernel_address(address) ? is_loaded_code(address, kernel_image_end())
				       : add_user_leaf(walk, task, address))
		split_by_time(message);
}

/*
 * Finds the mapping at an address without a lock. With interrupts off, bpf_find_vma() needs an interrupt of
 * its own to drop its lock, which in a virtual machine costs twice as much as the rest of a sample.
 */
#pragma once

#include "bpf/kernel.h"

enum {
	MAPLE_NODE_WORDS = 32,
	MAPLE_HEIGHT_LIMIT = 8,
	MAPLE_TYPE_SHIFT = 3,
	MAPLE_TYPE_MASK = 15,
	/* A node is its parent, N - 1 pivots and N slots. A pivot is the last address of its slot. */
	MAPLE_LEAF = 1,
	MAPLE_LEAF_SLOTS = 16,
	MAPLE_BRANCH = 3,
	MAPLE_BRANCH_SLOTS = 10,
};

struct maple_words {
	u64 words[MAPLE_NODE_WORDS];
};

/* Which word is the slot for `address`. */
__noinline int maple_slot(const struct maple_words *node, u32 slots, u64 address)
{
	if (!node)
		return 0;
	/* The pivots in use are followed by zeros, or by the end of the node's range. */
	for (u32 slot = 0; slot < MAPLE_LEAF_SLOTS - 1; slot++) {
		u64 pivot = node->words[1 + slot];

		if (slot + 1 == slots || !pivot || pivot >= address)
			return slots + slot;
	}
	return 2 * slots - 1;
}

/*
 * Sets `area` to what the tree holds at `address`. It may be changing, or a later kernel's may differ, so the
 * caller must check the answer. False if it is not a tree that we know.
 */
static __always_inline bool descend_maple_tree(struct mm_struct *mm, u64 address, struct maple_words *node,
					       struct vm_area_struct **area)
{
	u64 entry = bpf_core_field_exists(mm->mm_mt) ? (u64)BPF_CORE_READ(mm, mm_mt.ma_root) : 0;

	for (int level = 0; level < MAPLE_HEIGHT_LIMIT; level++) {
		u32 type = entry >> MAPLE_TYPE_SHIFT & MAPLE_TYPE_MASK;

		if ((type != MAPLE_LEAF && type != MAPLE_BRANCH) ||
		    bpf_probe_read_kernel(node, sizeof(*node), (void *)(entry & -sizeof(*node))))
			break;

		u32 index =
			maple_slot(node, type == MAPLE_LEAF ? MAPLE_LEAF_SLOTS : MAPLE_BRANCH_SLOTS, address);

		entry = node->words[index % MAPLE_NODE_WORDS];
		if (type == MAPLE_LEAF) {
			*area = (void *)entry;
			return true;
		}
	}
	return false;
}

struct vma_facts {
	u64 start, end;
	u64 page_offset;
	u64 inode, inode_generation; /* 0 for anonymous memory */
	bool is_lasting;	     /* the vDSO, or a file with a name: no code is generated there */
};

static long read_vma(struct task_struct *task, struct vm_area_struct *area, struct vma_facts *out)
{
	struct file *file = BPF_CORE_READ(area, vm_file);
	struct inode *inode = file ? BPF_CORE_READ(file, f_inode) : NULL;

	out->start = BPF_CORE_READ(area, vm_start);
	out->end = BPF_CORE_READ(area, vm_end);
	out->page_offset = BPF_CORE_READ(area, vm_pgoff);
	out->inode = inode ? BPF_CORE_READ(inode, i_ino) : 0;
	out->inode_generation = inode ? BPF_CORE_READ(inode, i_generation) : 0;
	out->is_lasting = BPF_CORE_READ(area, vm_ops) && (!inode || BPF_CORE_READ(inode, i_nlink));
	return 0;
}

/* In the current task. `scratch` is any memory. False if there is none, or if it cannot be told now. */
static __always_inline bool find_vma(u64 address, struct maple_words *scratch, struct vma_facts *out)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct vm_area_struct *area = NULL;

	if (descend_maple_tree(task->mm, address, scratch, &area) && !area)
		return false;
	if (area && BPF_CORE_READ(area, vm_mm) == task->mm) {
		read_vma(task, area, out);
		if (out->start <= address && address < out->end)
			return true;
	}
	return !bpf_find_vma(task, address, read_vma, out, 0);
}

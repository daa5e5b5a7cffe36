/* What is at an address, as far as the key of a row must tell. */
#pragma once

#include "bpf/sample_state.h"

enum {
	KERNEL_TEXT_REACH = 64 << 20,
	PASSING_CODE_TIME_BITS = 26, /* about 67 ms */
};

/* An address just after the kernel's own code. */
static __always_inline u64 kernel_image_end(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	return (u64)BPF_CORE_READ(task, sched_class);
}

/* In a BPF program or a module. */
static __always_inline bool is_loaded_code(u64 address, u64 image_end)
{
	return image_end - address > KERNEL_TEXT_REACH;
}

/* Loaded and generated code comes and goes, and a row over two owners of an address gets no name. */
static __always_inline void split_by_time(struct sample_message *message)
{
	message->key = sample_mix(message->key, message->time >> PASSING_CODE_TIME_BITS);
}

/* 0 for anonymous memory. */
static __always_inline u64 inode_hash(const struct vma_facts *area)
{
	return area->inode ? sample_mix(sample_mix(settings.seed, area->inode), area->inode_generation) : 0;
}

/* Where the file's first byte would be mapped. */
static __always_inline u64 file_base(const struct vma_facts *area)
{
	return area->start - (area->page_offset << settings.page_shift);
}

/* How x86-64 and arm64 hand registers to a BPF program. Both layouts are part of the kernel's ABI. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/unwind.h"

#ifdef __TARGET_ARCH_arm64

struct saved_registers {
	u64 x[32]; /* the last is sp */
	u64 pc;
	u64 pstate;
};

static __always_inline bool is_32_bit(const struct saved_registers *saved)
{
	return saved->pstate & 0x10;
}

static __always_inline void load_registers(const struct saved_registers *saved, struct unwind_frame *frame)
{
	__builtin_memcpy(frame->registers, saved->x, sizeof(saved->x));
	frame->known = ~0U;
}

#define thread_pointer(task) ((task)->thread.uw.tp_value)

#else

struct saved_registers {
	u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, pc, cs, flags, sp, ss;
};

static __always_inline bool is_32_bit(const struct saved_registers *saved)
{
	return (u16)saved->cs == 0x23;
}

static __always_inline void load_registers(const struct saved_registers *saved, struct unwind_frame *frame)
{
	const u64 by_dwarf_number[] = { saved->ax,  saved->dx,	saved->cx,  saved->bx, saved->si,  saved->di,
					saved->bp,  saved->sp,	saved->r8,  saved->r9, saved->r10, saved->r11,
					saved->r12, saved->r13, saved->r14, saved->r15 };

	__builtin_memcpy(frame->registers, by_dwarf_number, sizeof(by_dwarf_number));
	frame->known = 0xffff;
}

#define thread_pointer(task) ((task)->thread.fsbase)

#endif

struct bpf_perf_event_data {
	struct saved_registers registers;
	u64 sample_period;
};

static __always_inline bool is_kernel_address(u64 address)
{
	return (s64)address < 0;
}

/*
 * Unwind rules and the step from a frame to its caller. The BPF programs and sym/unwind.c both compile this,
 * so either side can finish a stack that the other began. Include it after the integer types.
 */
#pragma once

#define UNWIND_INLINE static inline __attribute__((always_inline))

enum {
	UNWIND_DEPTH = 1024, /* the most user frames in a stack */
	UNWIND_REGISTERS = 32,
};

enum unwind_arch {
	UNWIND_X86_64,
	UNWIND_ARM64,
};

#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define UNWIND_NATIVE UNWIND_ARM64
#else
#define UNWIND_NATIVE UNWIND_X86_64
#endif

/* How the architectures differ. Registers go by their DWARF numbers. */
struct unwind_machine {
	u8 sp, fp;
	/* The one other register that is followed: rbx, which ld.so's resolver keeps its frame in, or lr. */
	u8 extra;
	bool has_link_register; /* which is `extra` */
	u64 address_mask;	/* removes a pointer authentication code */
	/* Where a signal frame holds the interrupted registers, from the trampoline's stack pointer. */
	u16 signal_pc, signal_sp, signal_fp, signal_extra;
};

UNWIND_INLINE struct unwind_machine unwind_machine(enum unwind_arch arch)
{
	if (arch == UNWIND_ARM64)
		return (struct unwind_machine){ .sp = 31,
						.fp = 29,
						.extra = 30,
						.has_link_register = true,
						.address_mask = (1ULL << 48) - 1,
						.signal_pc = 568,
						.signal_sp = 560,
						.signal_fp = 544,
						.signal_extra = 552 };
	return (struct unwind_machine){ .sp = 7,
					.fp = 6,
					.extra = 3,
					.address_mask = ~0ULL,
					.signal_pc = 168,
					.signal_sp = 160,
					.signal_fp = 120,
					.signal_extra = 128 };
}

enum unwind_kind {
	UNWIND_FRAME_POINTER, /* the code has no rule that we can follow */
	UNWIND_OFFSET,	      /* the CFA, which is the caller's stack pointer, is `base` + `cfa` */
	UNWIND_INDIRECT,      /* a realigned stack: the CFA is `cfa_addend` + the word at `base` + `cfa` */
	UNWIND_PLT,	      /* as OFFSET, plus 8 from byte `cfa_addend` of each 16-byte entry on */
	UNWIND_SIGNAL,	      /* a signal trampoline */
	UNWIND_ENTRY,	      /* where a process or thread starts */
};

enum unwind_flag {
	UNWIND_FP_AT_FP = 1 << 0,	/* `fp` counts from the frame pointer, not from the CFA */
	UNWIND_EXTRA_AT_FP = 1 << 1,	/* the same for `extra` */
	UNWIND_RA_IN_REGISTER = 1 << 2, /* `ra` is a register's number */
	UNWIND_FP_SAVED = 1 << 3,	/* else the caller's value is still in the register */
	UNWIND_EXTRA_SAVED = 1 << 4,
	UNWIND_STARTS_STACK = 1 << 5, /* the code clears the frame pointer when it moves to a new stack */
};

/* All zero follows the frame pointer. It has no padding, so it can be compared and hashed as bytes. */
struct unwind_rule {
	s32 cfa;
	s32 ra, fp, extra; /* where the return address and these registers are saved, from the CFA */
	u8 kind;
	u8 base; /* a register */
	u8 flags;
	u8 cfa_addend;
};

struct unwind_frame {
	u64 pc;
	u64 registers[UNWIND_REGISTERS];
	u32 known;    /* a bit for each of `registers`; only the innermost frame has them all */
	bool calling; /* `pc` is a return address, not an interrupted instruction */
	bool chained; /* a frame pointer led here */
};

enum unwind_result {
	UNWIND_MORE,
	UNWIND_WHOLE,
	UNWIND_BROKEN,	   /* the rule or the frame pointer leads nowhere */
	UNWIND_UNREADABLE, /* the stack's bytes are paged out or were not copied */
	UNWIND_TOO_DEEP,
};

/* Each side has its own way to read the stack. */
struct unwind_memory;
typedef bool unwind_reader(struct unwind_memory *memory, u64 address, u64 *word);

/* An address within the instruction that the frame is executing: what its rule and its name are found by. */
UNWIND_INLINE u64 unwind_address(const struct unwind_frame *frame)
{
	return frame->pc - frame->calling;
}

/* The same, to be stored. Nothing called a signal trampoline, so the byte before it is not its own. */
UNWIND_INLINE u64 unwind_stored_address(const struct unwind_frame *frame, const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_SIGNAL ? frame->pc : unwind_address(frame);
}

UNWIND_INLINE bool unwind_register(const struct unwind_frame *frame, u32 number, u64 *value)
{
	*value = frame->registers[number % UNWIND_REGISTERS];
	return frame->known >> number % UNWIND_REGISTERS & 1;
}

/* Where the caller's registers are in memory. 0 for one that is not. */
struct unwind_slots {
	u64 pc, sp, fp, extra;
};

/* Sets the caller's stack pointer, and its pc if that is in a register; the rest is left in `slots`. */
UNWIND_INLINE enum unwind_result unwind_by_cfa(struct unwind_machine machine, struct unwind_frame *frame,
					       const struct unwind_rule *rule, unwind_reader *read,
					       struct unwind_memory *memory, struct unwind_slots *slots)
{
	u64 fp = frame->registers[machine.fp];
	u64 cfa;

	if (!unwind_register(frame, rule->base, &cfa))
		return UNWIND_BROKEN;
	cfa += rule->cfa;
	if (rule->kind == UNWIND_PLT && frame->pc % 16 >= rule->cfa_addend)
		cfa += 8;
	if (rule->kind == UNWIND_INDIRECT) {
		if (!read(memory, cfa, &cfa))
			return UNWIND_UNREADABLE;
		cfa += rule->cfa_addend;
	}
	if (!(rule->flags & UNWIND_RA_IN_REGISTER))
		slots->pc = cfa + rule->ra;
	else if (frame->calling || !unwind_register(frame, rule->ra, &frame->pc))
		return UNWIND_BROKEN;
	if (rule->flags & UNWIND_FP_SAVED)
		slots->fp = (rule->flags & UNWIND_FP_AT_FP ? fp : cfa) + rule->fp;
	if (rule->flags & UNWIND_EXTRA_SAVED)
		slots->extra = (rule->flags & UNWIND_EXTRA_AT_FP ? fp : cfa) + rule->extra;

	/* An epilogue's rule still names the slots that it has popped; the registers hold those values. */
	u64 sp = frame->registers[machine.sp];

	if (slots->fp < sp && sp - slots->fp <= 128)
		slots->fp = 0;
	if (slots->extra < sp && sp - slots->extra <= 128)
		slots->extra = 0;
	frame->registers[machine.sp] = cfa;
	return UNWIND_MORE;
}

UNWIND_INLINE enum unwind_result unwind_by_frame_pointer(struct unwind_machine machine,
							 struct unwind_frame *frame,
							 const struct unwind_rule *rule,
							 struct unwind_slots *slots)
{
	u64 fp = frame->registers[machine.fp];

	/* Code that keeps no frame pointer may have any value there, 0 included. */
	if (!fp)
		return frame->chained || rule->flags & UNWIND_STARTS_STACK ? UNWIND_WHOLE : UNWIND_BROKEN;
	if (fp % 8 || fp + 16 == frame->registers[machine.sp])
		return UNWIND_BROKEN;
	slots->fp = fp;
	slots->pc = fp + 8;
	frame->registers[machine.sp] = fp + 16;
	return UNWIND_MORE;
}

/*
 * On arm64 the frame record may be anywhere in its frame, so a step by frame pointer leaves the stack pointer
 * unknown. If the caller saved its own record, the frame pointer tells where its frame is.
 */
UNWIND_INLINE void unwind_recover_sp(struct unwind_machine machine, struct unwind_frame *frame,
				     const struct unwind_rule *rule)
{
	if (machine.has_link_register && frame->chained && rule->kind == UNWIND_OFFSET &&
	    rule->base == machine.sp && rule->flags & UNWIND_FP_SAVED)
		frame->registers[machine.sp] = frame->registers[machine.fp] - rule->fp - rule->cfa;
}

/* Turns `frame` into its caller. After any result but UNWIND_MORE, `frame` is of no further use. */
UNWIND_INLINE enum unwind_result unwind_step(enum unwind_arch arch, struct unwind_frame *frame,
					     const struct unwind_rule *rule, unwind_reader *read,
					     struct unwind_memory *memory)
{
	struct unwind_machine machine = unwind_machine(arch);
	struct unwind_slots slots = {};
	enum unwind_result result = UNWIND_MORE;
	u64 *registers = frame->registers;
	u64 sp = registers[machine.sp];

	unwind_recover_sp(machine, frame, rule);
	if (rule->kind == UNWIND_ENTRY)
		return UNWIND_WHOLE;
	if (rule->kind == UNWIND_FRAME_POINTER)
		result = unwind_by_frame_pointer(machine, frame, rule, &slots);
	else if (rule->kind == UNWIND_SIGNAL)
		slots = (struct unwind_slots){ sp + machine.signal_pc, sp + machine.signal_sp,
					       sp + machine.signal_fp, sp + machine.signal_extra };
	else
		result = unwind_by_cfa(machine, frame, rule, read, memory, &slots);
	if (result != UNWIND_MORE)
		return result;
	if ((slots.extra && !read(memory, slots.extra, &registers[machine.extra])) ||
	    (slots.fp && !read(memory, slots.fp, &registers[machine.fp])) ||
	    (slots.sp && !read(memory, slots.sp, &registers[machine.sp])) ||
	    (slots.pc && !read(memory, slots.pc, &frame->pc)))
		return UNWIND_UNREADABLE;

	frame->pc &= machine.address_mask;
	frame->known = 1U << machine.sp | 1U << machine.fp | 1U << machine.extra;
	frame->calling = rule->kind != UNWIND_SIGNAL;
	frame->chained = rule->kind == UNWIND_FRAME_POINTER;
	return frame->pc ? UNWIND_MORE : UNWIND_BROKEN;
}

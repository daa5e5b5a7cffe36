/* What kind a BPF instruction is, and which registers it uses. For instruction set v3. */
#pragma once

#include <linux/bpf.h>

#include "base/util.h"

#define REGISTER(number) (1U << (number))
#define ARGUMENT_REGISTERS (REGISTER(BPF_REG_6) - REGISTER(BPF_REG_1))

/* It takes the room of two. */
static inline bool is_wide(const struct bpf_insn *insn)
{
	return insn->code == (BPF_LD | BPF_IMM | BPF_DW);
}

static inline bool is_arithmetic(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_ALU || BPF_CLASS(insn->code) == BPF_ALU64;
}

static inline bool is_call(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL);
}

static inline bool is_exit(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_EXIT);
}

static inline bool is_goto(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_JA);
}

static inline bool is_jump(const struct bpf_insn *insn)
{
	return (BPF_CLASS(insn->code) == BPF_JMP || BPF_CLASS(insn->code) == BPF_JMP32) && !is_call(insn) &&
	       !is_exit(insn);
}

static inline bool names_function(const struct bpf_insn *insn)
{
	return is_call(insn) ? insn->src_reg == BPF_PSEUDO_CALL
			     : is_wide(insn) && insn->src_reg == BPF_PSEUDO_FUNC;
}

static inline u32 registers_written(const struct bpf_insn *insn)
{
	if (is_call(insn))
		return REGISTER(BPF_REG_0) | ARGUMENT_REGISTERS;
	if (BPF_CLASS(insn->code) == BPF_STX && BPF_MODE(insn->code) == BPF_ATOMIC && insn->imm & BPF_FETCH)
		return REGISTER(insn->imm == BPF_CMPXCHG ? BPF_REG_0 : insn->src_reg);
	return is_arithmetic(insn) || is_wide(insn) || BPF_CLASS(insn->code) == BPF_LDX
		       ? REGISTER(insn->dst_reg)
		       : 0;
}

static inline u32 registers_read(const struct bpf_insn *insn)
{
	u32 first = REGISTER(insn->dst_reg), second = REGISTER(insn->src_reg);

	switch (BPF_CLASS(insn->code)) {
	case BPF_LD:
		return 0;
	case BPF_LDX:
		return second;
	case BPF_ST:
		return first;
	case BPF_STX:
		return first | second | (insn->imm == BPF_CMPXCHG ? REGISTER(BPF_REG_0) : 0);
	default:
		if (is_call(insn) || is_exit(insn) || is_goto(insn))
			return is_call(insn) ? ARGUMENT_REGISTERS : is_exit(insn) ? REGISTER(BPF_REG_0) : 0;
		return (is_arithmetic(insn) && BPF_OP(insn->code) == BPF_MOV ? 0 : first) |
		       (BPF_SRC(insn->code) == BPF_X ? second : 0);
	}
}

/* Call frame instructions as compilers write them, run on made-up stacks of both architectures. */
#include <dwarf.h>

#include "sym/unwind_cfi.h"
#include "tests/unit/unit.h"

enum {
	STACK = 0x7000,
	CODE = 0x1000,
	CALLER = 0x5555,
	RBP = 6,
	RSP = 7,
	X29 = 29,
	LR = 30,
	SP = 31,
};

struct unwind_memory {
	u64 words[128];
};

static bool read_word(struct unwind_memory *memory, u64 address, u64 *word)
{
	if (address - STACK >= sizeof(memory->words))
		return false;
	*word = memory->words[(address - STACK) / 8];
	return true;
}

static struct unwind_rule last_rule(enum unwind_arch arch, const u8 *instructions, size_t size)
{
	static const u8 x86_64[] = { DW_CFA_def_cfa, RSP, 8, DW_CFA_offset | 16, 1 };
	static const u8 arm64[] = { DW_CFA_def_cfa, SP, 0 };
	bool is_arm64 = arch == UNWIND_ARM64;
	struct fde fde = {
		.start = CODE,
		.end = CODE + 256,
		.code_alignment = is_arm64 ? 4 : 1,
		.data_alignment = -8,
		.return_register = is_arm64 ? LR : 16,
		.initial_instructions =
			is_arm64 ? cursor_over(arm64, sizeof(arm64)) : cursor_over(x86_64, sizeof(x86_64)),
		.instructions = cursor_over(instructions, size),
	};
	AUTO_VEC unwind_rows rows = {};

	unwind_cfi_run(arch, &fde, fde.end, &rows);
	return vec_last(&rows).rule;
}

#define RULE(arch, ...) last_rule(arch, (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

static struct unwind_frame innermost(enum unwind_arch arch, u64 pc, u64 fp)
{
	struct unwind_frame frame = { .pc = pc, .known = ~0U };

	frame.registers[unwind_machine(arch).sp] = STACK;
	frame.registers[unwind_machine(arch).fp] = fp;
	return frame;
}

static void assert_steps(enum unwind_arch arch, struct unwind_frame *frame, struct unwind_rule rule,
			 struct unwind_memory *memory, u64 sp)
{
	assert_int_equal(unwind_step(arch, frame, &rule, read_word, memory), UNWIND_MORE);
	assert_int_equal(frame->pc, CALLER);
	assert_int_equal(frame->registers[unwind_machine(arch).sp], sp);
}

static void a_plt_entry_has_pushed_from_its_eleventh_byte(void **state)
{
	struct unwind_rule rule =
		RULE(UNWIND_X86_64, DW_CFA_def_cfa_expression, 11, DW_OP_breg7, 8, DW_OP_breg16, 0,
		     DW_OP_lit15, DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus);
	struct unwind_frame before = innermost(UNWIND_X86_64, CODE + 6, 0);
	struct unwind_frame after = innermost(UNWIND_X86_64, CODE + 11, 0);

	assert_steps(UNWIND_X86_64, &before, rule, &(struct unwind_memory){ { CALLER } }, STACK + 8);
	assert_steps(UNWIND_X86_64, &after, rule, &(struct unwind_memory){ { 3, CALLER } }, STACK + 16);
}

static void a_realigned_frame_keeps_its_cfa_in_memory(void **state)
{
	struct unwind_rule rule = RULE(UNWIND_X86_64, DW_CFA_expression, RBP, 2, DW_OP_breg6, 0,
				       DW_CFA_def_cfa_expression, 3, DW_OP_breg6, 0x78, DW_OP_deref);
	struct unwind_frame frame = innermost(UNWIND_X86_64, CODE, STACK + 32);
	struct unwind_memory memory = { { [3] = STACK + 80, [4] = 0xf00d, [9] = CALLER } };

	assert_steps(UNWIND_X86_64, &frame, rule, &memory, STACK + 80);
	assert_int_equal(frame.registers[RBP], 0xf00d);
}

static void a_popped_register_is_not_read_from_below_the_stack(void **state)
{
	struct unwind_frame frame = innermost(UNWIND_X86_64, CODE, 0xf00d);

	assert_steps(UNWIND_X86_64, &frame, RULE(UNWIND_X86_64, DW_CFA_offset | RBP, 2),
		     &(struct unwind_memory){ { CALLER } }, STACK + 8);
	assert_int_equal(frame.registers[RBP], 0xf00d);
}

static void scratch_registers_serve_only_the_innermost_frame(void **state)
{
	struct unwind_rule rule = RULE(UNWIND_X86_64, DW_CFA_def_cfa, 10, 0);
	struct unwind_frame frame = innermost(UNWIND_X86_64, CODE, 0);
	struct unwind_memory memory = { { [1] = CALLER } };

	frame.registers[10] = STACK + 16;
	assert_steps(UNWIND_X86_64, &frame, rule, &memory, STACK + 16);
	assert_int_equal(unwind_step(UNWIND_X86_64, &frame, &rule, read_word, &memory), UNWIND_BROKEN);
}

static void a_signed_return_address_is_stripped(void **state)
{
	struct unwind_rule rule = RULE(UNWIND_ARM64, DW_CFA_advance_loc | 1, DW_CFA_AARCH64_negate_ra_state,
				       DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 32, DW_CFA_offset | X29,
				       4, DW_CFA_offset | LR, 3);
	struct unwind_frame frame = innermost(UNWIND_ARM64, CODE + 8, STACK);

	assert_steps(UNWIND_ARM64, &frame, rule, &(struct unwind_memory){ { 0, 0x003aULL << 48 | CALLER } },
		     STACK + 32);
}

static void the_link_register_serves_only_an_interrupted_frame(void **state)
{
	struct unwind_rule rule = RULE(UNWIND_ARM64, DW_CFA_nop);
	struct unwind_frame frame = innermost(UNWIND_ARM64, CODE, 0);

	frame.registers[LR] = CALLER;
	assert_steps(UNWIND_ARM64, &frame, rule, NULL, STACK);
	assert_int_equal(unwind_step(UNWIND_ARM64, &frame, &rule, read_word, NULL), UNWIND_BROKEN);
}

static void only_a_chain_of_frame_pointers_ends_whole_at_zero(void **state)
{
	const struct unwind_rule rule = { .kind = UNWIND_FRAME_POINTER };
	struct unwind_memory memory = { { [2] = 0, [3] = CALLER } };
	struct unwind_frame chained = innermost(UNWIND_X86_64, CODE, STACK + 16);
	struct unwind_frame unchained = innermost(UNWIND_X86_64, CODE, 0);

	assert_steps(UNWIND_X86_64, &chained, rule, &memory, STACK + 32);
	assert_int_equal(unwind_step(UNWIND_X86_64, &chained, &rule, read_word, &memory), UNWIND_WHOLE);
	assert_int_equal(unwind_step(UNWIND_X86_64, &unchained, &rule, read_word, &memory), UNWIND_BROKEN);
}

static void what_cannot_be_followed_falls_to_the_frame_pointer(void **state)
{
	assert_int_equal(RULE(UNWIND_X86_64, DW_CFA_def_cfa_expression, 2, DW_OP_lit1, DW_OP_neg).kind,
			 UNWIND_FRAME_POINTER);
	assert_int_equal(RULE(UNWIND_X86_64, DW_CFA_restore_state).kind, UNWIND_FRAME_POINTER);
	assert_int_equal(RULE(UNWIND_X86_64, DW_CFA_def_cfa_offset, 0xff).kind, UNWIND_FRAME_POINTER);
	assert_int_equal(RULE(UNWIND_X86_64, DW_CFA_undefined, 16).kind, UNWIND_ENTRY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plt_entry_has_pushed_from_its_eleventh_byte),
		cmocka_unit_test(a_realigned_frame_keeps_its_cfa_in_memory),
		cmocka_unit_test(a_popped_register_is_not_read_from_below_the_stack),
		cmocka_unit_test(scratch_registers_serve_only_the_innermost_frame),
		cmocka_unit_test(a_signed_return_address_is_stripped),
		cmocka_unit_test(the_link_register_serves_only_an_interrupted_frame),
		cmocka_unit_test(only_a_chain_of_frame_pointers_ends_whole_at_zero),
		cmocka_unit_test(what_cannot_be_followed_falls_to_the_frame_pointer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

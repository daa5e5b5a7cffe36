#include "sym/unwind_cfi.h"

#include <dwarf.h>

enum {
	REMEMBERED_LIMIT = 16,
	TRAMPOLINE_LIMIT = 16, /* bytes: it only makes a system call */
	CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
};

/* Where the caller's value of a register is. */
struct location {
	enum {
		UNCHANGED,
		UNDEFINED,
		AT_CFA,
		AT_FP,
		IN_REGISTER,
		ELSEWHERE,
	} kind;
	s64 value;
};

/* One row of DWARF's table, with only the columns that unwinding follows. */
struct state {
	enum unwind_kind kind; /* of the CFA */
	u64 base;
	s64 offset;
	u64 addend;
	struct location ra, fp, extra;
};

struct program {
	struct unwind_machine machine;
	const struct fde *fde;
	struct cursor cursor;
	struct state state, initial;
	struct state remembered[REMEMBERED_LIMIT];
	size_t remembered_count;
};

void unwind_rows_add(unwind_rows *rows, u64 start, struct unwind_rule rule)
{
	while (rows->count && vec_last(rows).start >= start)
		rows->count--;
	if (!rows->count || memcmp(&vec_last(rows).rule, &rule, sizeof(rule)) != 0)
		vec_push(rows, (struct unwind_row){ start, rule });
}

static void set_location(struct program *program, u64 number, struct location location)
{
	if (number == program->fde->return_register)
		program->state.ra = location;
	else if (number == program->machine.fp)
		program->state.fp = location;
	else if (number == program->machine.extra)
		program->state.extra = location;
}

static void set_saved(struct program *program, u64 number, u64 factored_offset)
{
	set_location(program, number,
		     (struct location){ AT_CFA, (s64)(factored_offset * program->fde->data_alignment) });
}

static void restore(struct program *program, u64 number)
{
	const struct state *initial = &program->initial;

	set_location(program, number,
		     number == program->fde->return_register ? initial->ra
		     : number == program->machine.fp	     ? initial->fp
							     : initial->extra);
}

static struct cursor take_expression(struct cursor *cursor)
{
	u64 size = cursor_varint(cursor);
	const void *bytes = cursor_take(cursor, size);

	return cursor_over(bytes, bytes ? size : 0);
}

/* Reads a leading DW_OP_bregN. */
static bool take_register_plus_offset(struct cursor *expression, u64 *number, s64 *offset)
{
	u8 operation = cursor_u8(expression);

	*number = operation - DW_OP_breg0;
	*offset = eh_frame_signed(expression);
	return operation >= DW_OP_breg0 && operation <= DW_OP_breg31 && !expression->failed;
}

/* What linkers write for an x86-64 PLT: "+ ((rip & 15) >= N) << 3". */
static bool take_plt_test(struct cursor *expression, u64 *threshold)
{
	static const u8 before[] = { DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const u8 after[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };
	const u8 *bytes = expression->bytes + expression->offset;

	if (cursor_left(expression) != sizeof(before) + 1 + sizeof(after))
		return false;
	*threshold = bytes[sizeof(before)] - DW_OP_lit0;
	return memcmp(bytes, before, sizeof(before)) == 0 &&
	       memcmp(bytes + sizeof(before) + 1, after, sizeof(after)) == 0;
}

/* Knows the few expressions that compilers, linkers and OpenSSL's assembly use. */
static enum unwind_kind read_cfa_expression(struct cursor expression, struct state *state)
{
	state->addend = 0;
	if (!take_register_plus_offset(&expression, &state->base, &state->offset))
		return UNWIND_FRAME_POINTER;
	if (!cursor_left(&expression))
		return UNWIND_OFFSET;
	if (take_plt_test(&expression, &state->addend))
		return UNWIND_PLT;
	state->addend = 0;
	if (cursor_u8(&expression) != DW_OP_deref)
		return UNWIND_FRAME_POINTER;
	if (cursor_left(&expression)) {
		if (cursor_u8(&expression) != DW_OP_plus_uconst)
			return UNWIND_FRAME_POINTER;
		state->addend = cursor_varint(&expression);
	}
	return expression.failed || cursor_left(&expression) ? UNWIND_FRAME_POINTER : UNWIND_INDIRECT;
}

static struct location read_location_expression(const struct program *program, struct cursor expression)
{
	u64 number;
	s64 offset;

	if (take_register_plus_offset(&expression, &number, &offset) && number == program->machine.fp &&
	    !cursor_left(&expression))
		return (struct location){ AT_FP, offset };
	return (struct location){ ELSEWHERE, 0 };
}

/* The instructions that describe the CFA. False for any other. */
static bool run_cfa_instruction(struct program *program, u8 operation)
{
	struct cursor *cursor = &program->cursor;
	struct state *state = &program->state;
	u64 factor = program->fde->data_alignment;

	switch (operation) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		state->kind = UNWIND_OFFSET;
		state->base = cursor_varint(cursor);
		state->offset = (s64)(operation == DW_CFA_def_cfa ? cursor_varint(cursor)
								  : eh_frame_signed(cursor) * factor);
		return true;
	case DW_CFA_def_cfa_register:
		state->kind = UNWIND_OFFSET;
		state->base = cursor_varint(cursor);
		return true;
	case DW_CFA_def_cfa_offset:
		state->offset = (s64)cursor_varint(cursor);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		state->offset = (s64)(eh_frame_signed(cursor) * factor);
		return true;
	case DW_CFA_def_cfa_expression:
		state->kind = read_cfa_expression(take_expression(cursor), state);
		return true;
	default:
		return false;
	}
}

/* The instructions whose first operand is the register that they describe. False for any other. */
static bool run_register_instruction(struct program *program, u8 operation)
{
	struct cursor *cursor = &program->cursor;
	u64 number = cursor_varint(cursor);
	struct location location = { ELSEWHERE, 0 };

	switch (operation) {
	case DW_CFA_offset_extended:
		set_saved(program, number, cursor_varint(cursor));
		return true;
	case DW_CFA_offset_extended_sf:
		set_saved(program, number, eh_frame_signed(cursor));
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		set_saved(program, number, -cursor_varint(cursor));
		return true;
	case DW_CFA_restore_extended:
		restore(program, number);
		return true;
	case DW_CFA_undefined:
		location.kind = UNDEFINED;
		break;
	case DW_CFA_same_value:
		location.kind = UNCHANGED;
		break;
	case DW_CFA_register:
		location = (struct location){ IN_REGISTER, (s64)cursor_varint(cursor) };
		break;
	case DW_CFA_expression:
		location = read_location_expression(program, take_expression(cursor));
		break;
	case DW_CFA_val_expression:
		take_expression(cursor);
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		eh_frame_signed(cursor);
		break;
	default:
		return false;
	}
	set_location(program, number, location);
	return true;
}

/* Runs one instruction and returns how many code units it advances by. A bad one fails the cursor. */
static u64 run_instruction(struct program *program)
{
	struct cursor *cursor = &program->cursor;
	u8 byte = cursor_u8(cursor);
	u8 operand = byte & 0x3f;

	switch (byte & 0xc0 ?: byte) {
	case DW_CFA_advance_loc:
		return operand;
	case DW_CFA_advance_loc1:
		return cursor_u8(cursor);
	case DW_CFA_advance_loc2:
		return cursor_u16(cursor);
	case DW_CFA_advance_loc4:
		return cursor_u32(cursor);
	case DW_CFA_offset:
		set_saved(program, operand, cursor_varint(cursor));
		break;
	case DW_CFA_restore:
		restore(program, operand);
		break;
	case DW_CFA_remember_state:
		if (program->remembered_count < REMEMBERED_LIMIT)
			program->remembered[program->remembered_count++] = program->state;
		else
			cursor->failed = true;
		break;
	case DW_CFA_restore_state:
		if (program->remembered_count)
			program->state = program->remembered[--program->remembered_count];
		else
			cursor->failed = true;
		break;
	case DW_CFA_GNU_args_size:
		cursor_varint(cursor);
		break;
	case DW_CFA_nop:
	/* Every return address is stripped of its authentication code, so whether it has one is no matter. */
	case DW_CFA_AARCH64_negate_ra_state:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
		break;
	default:
		if (!run_cfa_instruction(program, byte) && !run_register_instruction(program, byte))
			cursor->failed = true;
	}
	return 0;
}

static bool fits(s64 value)
{
	return value == (s32)value;
}

static u8 saved_flags(struct location location, u8 saved, u8 at_fp, s32 *offset)
{
	if ((location.kind != AT_CFA && location.kind != AT_FP) || !fits(location.value))
		return 0;
	*offset = (s32)location.value;
	return saved | (location.kind == AT_FP ? at_fp : 0);
}

static struct unwind_rule current_rule(const struct program *program)
{
	const struct state *state = &program->state;
	struct location ra = state->ra;

	if (ra.kind == UNDEFINED)
		return (struct unwind_rule){ .kind = UNWIND_ENTRY };
	if (ra.kind == UNCHANGED)
		ra = (struct location){ IN_REGISTER, program->fde->return_register };

	bool in_register = ra.kind == IN_REGISTER && (u64)ra.value < UNWIND_REGISTERS;

	if (program->cursor.failed || state->kind == UNWIND_FRAME_POINTER ||
	    state->base >= UNWIND_REGISTERS || !fits(state->offset) || state->addend > UINT8_MAX ||
	    !fits(ra.value) || (ra.kind != AT_CFA && !in_register))
		return (struct unwind_rule){ .kind = UNWIND_FRAME_POINTER };

	struct unwind_rule rule = { .kind = state->kind,
				    .base = state->base,
				    .cfa = (s32)state->offset,
				    .cfa_addend = state->kind == UNWIND_OFFSET ? 0 : state->addend,
				    .ra = (s32)ra.value,
				    .flags = in_register ? UNWIND_RA_IN_REGISTER : 0 };

	rule.flags |= saved_flags(state->fp, UNWIND_FP_SAVED, UNWIND_FP_AT_FP, &rule.fp);
	rule.flags |= saved_flags(state->extra, UNWIND_EXTRA_SAVED, UNWIND_EXTRA_AT_FP, &rule.extra);
	/* Nothing is saved above the CFA: glibc's arm64 resolver forgets the 16 bytes that the PLT pushed. */
	if (program->machine.has_link_register && !in_register && rule.ra == 8 && !rule.flags &&
	    fits(rule.cfa + 16LL)) {
		rule.cfa += 16;
		rule.ra -= 16;
	}
	return rule;
}

void unwind_cfi_run(enum unwind_arch arch, const struct fde *fde, u64 end, unwind_rows *out)
{
	struct program program;
	u64 address = fde->start;

	/* Runtimes such as OCaml's put the same mark on ordinary code that changes stacks. */
	if (fde->is_signal_frame && fde->end - fde->start <= TRAMPOLINE_LIMIT) {
		unwind_rows_add(out, address, (struct unwind_rule){ .kind = UNWIND_SIGNAL });
		return;
	}
	/* Not an initialiser: zeroing `remembered` for each function would take as long as all the rest. */
	program.machine = unwind_machine(arch);
	program.fde = fde;
	program.state = program.initial = (struct state){};
	program.remembered_count = 0;
	program.cursor = fde->initial_instructions;
	while (cursor_left(&program.cursor))
		run_instruction(&program);
	program.initial = program.state;
	if (!program.cursor.failed)
		program.cursor = fde->instructions;

	end = MIN(end, fde->end);
	while (cursor_left(&program.cursor)) {
		u64 advance = run_instruction(&program) * fde->code_alignment;

		if (!advance)
			continue;
		unwind_rows_add(out, address, current_rule(&program));
		if (address >= end || advance >= end - address)
			return;
		address += advance;
	}
	unwind_rows_add(out, address, current_rule(&program));
}

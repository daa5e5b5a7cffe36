#include "collect/kernel_prune.h"

#include <string.h>

#include "collect/instruction.h"

/* What is so whenever an instruction is reached. The first two have a bit for each register. */
struct facts {
	u32 numbers, pointers; /* the pointers are into the constants, and their values offsets */
	u64 values[MAX_BPF_REG];
};

/* About one instruction. */
struct note {
	struct facts *joined; /* at one that is jumped to or called */
	u32 needed;	      /* the registers that may be read from here on */
	u32 remaining;	      /* how many are kept from here on */
	bool kept;
};

struct pruning {
	struct bpf_insn *code;
	size_t count;
	struct note *notes;
	const struct frozen_map *constants;
	bool again; /* a pass has changed something behind itself */
};

/* The two operands of arithmetic or of a jump, cut to its width, if all that it reads is known. */
static bool find_operands(const struct facts *facts, const struct bpf_insn *insn, u64 *first, u64 *second)
{
	u64 mask = BPF_CLASS(insn->code) == BPF_ALU || BPF_CLASS(insn->code) == BPF_JMP32 ? UINT32_MAX
											  : UINT64_MAX;

	*first = facts->values[insn->dst_reg] & mask;
	*second = (BPF_SRC(insn->code) == BPF_X ? facts->values[insn->src_reg] : (u64)(s64)insn->imm) & mask;
	return !(registers_read(insn) & ~facts->numbers);
}

static bool calculate(const struct facts *facts, const struct bpf_insn *insn, u64 *result)
{
	u64 first, second, bits = BPF_CLASS(insn->code) == BPF_ALU ? 32 : 64;

	if (!find_operands(facts, insn, &first, &second))
		return false;
	switch (BPF_OP(insn->code)) {
	case BPF_MOV:
		*result = second;
		break;
	case BPF_ADD:
		*result = first + second;
		break;
	case BPF_MUL:
		*result = first * second;
		break;
	case BPF_AND:
		*result = first & second;
		break;
	case BPF_OR:
		*result = first | second;
		break;
	case BPF_LSH:
		*result = first << second % bits;
		break;
	case BPF_RSH:
		*result = first >> second % bits;
		break;
	default:
		return false;
	}
	*result &= UINT64_MAX >> (64 - bits);
	return true;
}

/* Whether it is known if a jump is taken. */
static bool decide(const struct facts *facts, const struct bpf_insn *insn, bool *taken)
{
	u64 first, second;

	if (!find_operands(facts, insn, &first, &second))
		return false;
	switch (BPF_OP(insn->code)) {
	case BPF_JA:
		*taken = true;
		break;
	case BPF_JEQ:
		*taken = first == second;
		break;
	case BPF_JNE:
		*taken = first != second;
		break;
	case BPF_JGT:
		*taken = first > second;
		break;
	case BPF_JGE:
		*taken = first >= second;
		break;
	case BPF_JLT:
		*taken = first < second;
		break;
	case BPF_JLE:
		*taken = first <= second;
		break;
	default:
		return false;
	}
	return true;
}

static bool read_constant(const struct pruning *pruning, const struct facts *facts,
			  const struct bpf_insn *insn, u64 *result)
{
	static const u8 sizes[] = { [BPF_B] = 1, [BPF_H] = 2, [BPF_W] = 4, [BPF_DW] = 8 };
	u64 offset = facts->values[insn->src_reg] + insn->off, size = sizes[BPF_SIZE(insn->code)];

	if (BPF_CLASS(insn->code) != BPF_LDX || !(facts->pointers & REGISTER(insn->src_reg)) ||
	    offset > pruning->constants->size || size > pruning->constants->size - offset)
		return false;
	/* Both of tally's architectures are little-endian. */
	*result = 0;
	memcpy(result, pruning->constants->bytes + offset, size);
	return true;
}

/* Takes the facts past an instruction. True if it gives a number that is known. */
static bool step(const struct pruning *pruning, struct facts *facts, const struct bpf_insn *insn)
{
	u64 value = 0;
	u32 written = registers_written(insn);
	bool number = is_arithmetic(insn) ? calculate(facts, insn, &value)
					  : read_constant(pruning, facts, insn, &value);
	bool loads_pointer =
		is_wide(insn) && insn->src_reg == BPF_PSEUDO_MAP_VALUE && insn->imm == pruning->constants->fd;
	bool copies_pointer =
		insn->code == (BPF_ALU64 | BPF_MOV | BPF_X) && facts->pointers & REGISTER(insn->src_reg);

	if (loads_pointer || copies_pointer)
		value = loads_pointer ? (u32)insn[1].imm : facts->values[insn->src_reg];
	if (number || loads_pointer || copies_pointer)
		facts->values[insn->dst_reg] = value;
	facts->numbers = (facts->numbers & ~written) | (number ? written : 0);
	facts->pointers = (facts->pointers & ~written) | (loads_pointer || copies_pointer ? written : 0);
	return number;
}

/* Leaves at `target` only what is so by this way too. True if that is news. */
static bool join(struct note *target, const struct facts *facts)
{
	struct facts *joined = target->joined;
	u32 same = 0;

	if (!joined) {
		target->joined = mem_copy(facts, sizeof(*facts));
		return true;
	}
	u32 known = joined->numbers | joined->pointers;

	for (int i = 0; i < MAX_BPF_REG; i++)
		same |= joined->values[i] == facts->values[i] ? REGISTER(i) : 0;
	joined->numbers &= facts->numbers & same;
	joined->pointers &= facts->pointers & same;
	return (joined->numbers | joined->pointers) != known;
}

static void go_to(struct pruning *pruning, size_t from, int distance, const struct facts *facts)
{
	pruning->again |= join(&pruning->notes[from + 1 + distance], facts) && distance < 0;
}

/* Follows an instruction that is reached, and simplifies it if the facts are `final`. True if the next is
 * reached. */
static bool follow(struct pruning *pruning, size_t index, struct facts *facts, bool final)
{
	struct bpf_insn *insn = &pruning->code[index];
	bool taken = false, decided = is_jump(insn) && decide(facts, insn, &taken);

	if (is_jump(insn) && (taken || !decided))
		go_to(pruning, index, insn->off, facts);
	if (names_function(insn))
		go_to(pruning, index, insn->imm, &(struct facts){ 0 });
	bool known = step(pruning, facts, insn);
	u64 value = facts->values[insn->dst_reg];

	pruning->notes[index].kept = taken || !decided;
	if (final && taken)
		*insn = (struct bpf_insn){ .code = BPF_JMP | BPF_JA, .off = insn->off };
	if (final && known && value <= INT32_MAX)
		*insn = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K,
					   .dst_reg = insn->dst_reg,
					   .imm = (s32)value };
	return !taken && !is_exit(insn);
}

static void pass_forward(struct pruning *pruning, bool final)
{
	struct facts facts = { 0 };
	bool reached = true;

	pruning->again = false;
	for (size_t i = 0; i < pruning->count; i += 1 + is_wide(&pruning->code[i])) {
		struct note *note = &pruning->notes[i];

		if (note->joined && reached)
			join(note, &facts);
		if (note->joined)
			facts = *note->joined;
		if (reached || note->joined)
			reached = follow(pruning, i, &facts, final);
	}
}

/* Finds the registers that are needed, and if those are `final`, drops what computes only others. */
static void pass_backward(struct pruning *pruning, bool final)
{
	pruning->again = false;
	for (size_t i = pruning->count; i-- > 0;) {
		const struct bpf_insn *insn = &pruning->code[i];
		struct note *note = &pruning->notes[i];
		u32 needed = note->kept && (is_exit(insn) || is_goto(insn)) ? 0 : note[1].needed;
		bool only_computes = is_arithmetic(insn) || (is_wide(insn) && !names_function(insn));
		bool used = note->kept && (!only_computes || needed & registers_written(insn));

		if (used && is_jump(insn))
			needed |= note[1 + insn->off].needed;
		if (used)
			needed = (needed & ~registers_written(insn)) | registers_read(insn);
		pruning->again |= needed != note->needed;
		note->needed = needed;
		if (final)
			note->kept = used;
	}
}

/* Also drops the jumps that have nothing left to pass. */
static void count_remaining(struct pruning *pruning)
{
	for (size_t i = pruning->count; i-- > 0;) {
		const struct bpf_insn *insn = &pruning->code[i];
		struct note *note = &pruning->notes[i];

		if (note->kept && is_jump(insn) && insn->off >= 0 &&
		    note[1 + insn->off].remaining == note[1].remaining)
			note->kept = false;
		note->remaining = note[1].remaining + (note->kept ? 1 + is_wide(insn) : 0);
	}
}

/* Of the first instruction from `index` on that is kept. */
static int new_index(const struct pruning *pruning, size_t index)
{
	return (int)(pruning->notes[0].remaining - pruning->notes[index].remaining);
}

static size_t close_up_code(const struct pruning *pruning)
{
	for (size_t i = 0; i < pruning->count; i++) {
		struct bpf_insn *insn = &pruning->code[i];
		int place = new_index(pruning, i);

		if (!pruning->notes[i].kept)
			continue;
		if (is_jump(insn))
			insn->off = (s16)(new_index(pruning, i + 1 + insn->off) - place - 1);
		if (names_function(insn))
			insn->imm = new_index(pruning, i + 1 + insn->imm) - place - 1;
		memmove(&pruning->code[place], insn, (1 + is_wide(insn)) * sizeof(*insn));
	}
	return new_index(pruning, pruning->count);
}

/* A record of a function or a line starts with its offset, and holds up to the next. Returns how many stay.
 */
static size_t close_up_records(const struct pruning *pruning, void *records, size_t count, size_t size)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		u32 *offset = (u32 *)((char *)records + i * size);
		size_t end = i + 1 < count ? offset[size / sizeof(*offset)] : pruning->count;

		*offset = new_index(pruning, *offset);
		if (*offset < (u32)new_index(pruning, end))
			memmove((char *)records + kept++ * size, offset, size);
	}
	return kept;
}

static void pass_until_settled(struct pruning *pruning, void (*pass)(struct pruning *, bool final))
{
	do
		pass(pruning, false);
	while (pruning->again);
	pass(pruning, true);
}

void kernel_prune(struct linked_program *program, const struct frozen_map *constants)
{
	AUTO_FREE struct note *notes = NEW_ARRAY(struct note, program->code.count + 1);
	struct pruning pruning = { program->code.items, program->code.count, notes, constants, false };

	pass_until_settled(&pruning, pass_forward);
	pass_until_settled(&pruning, pass_backward);
	count_remaining(&pruning);
	program->code.count = close_up_code(&pruning);
	program->functions.count = close_up_records(&pruning, program->functions.items,
						    program->functions.count, sizeof(struct bpf_func_info));
	program->lines.count = close_up_records(&pruning, program->lines.items, program->lines.count,
						sizeof(struct bpf_line_info));
	for (size_t i = 0; i < pruning.count; i++)
		free(notes[i].joined);
}

void linked_program_free(struct linked_program *program)
{
	vec_free(&program->code);
	vec_free(&program->functions);
	vec_free(&program->lines);
}

#include "collect/kernel_prune.h"

#include "collect/instruction.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

#define INSN(operation, to, from, offset, value) \
	((struct bpf_insn){                      \
		.code = (operation), .dst_reg = (to), .src_reg = (from), .off = (offset), .imm = (value) })
#define MOVE_NUMBER(to, value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define CALL(distance) INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, distance)
#define EXIT INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)
#define ADDRESS(to, map, offset) \
	INSN(BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_VALUE, 0, map), INSN(0, 0, 0, 0, offset)
#define PICK(...) ((int[]){ __VA_ARGS__ }[random_below(sizeof((int[]){ __VA_ARGS__ }) / sizeof(int))])

enum {
	CONSTANTS, /* the descriptors of two maps */
	VARIABLES,
	MAP_BYTES = 16,
	POINTER = BPF_REG_8, /* always into one of them */
	ROUNDS = BPF_REG_9,  /* how many more jumps may go back */
	STEPS = 30,
};

struct machine {
	char maps[2][MAP_BYTES];
	u64 registers[MAX_BPF_REG];
	u64 effects; /* a hash of what was stored, and of the arguments of calls */
};

static u64 compute(u8 operation, u64 a, u64 b, int bits)
{
	switch (operation) {
	case BPF_MOV:
		return b;
	case BPF_ADD:
		return a + b;
	case BPF_SUB:
		return a - b;
	case BPF_MUL:
		return a * b;
	case BPF_AND:
		return a & b;
	case BPF_OR:
		return a | b;
	case BPF_LSH:
		return a << (b & (bits - 1));
	case BPF_RSH:
		return a >> (b & (bits - 1));
	default:
		fail();
		return 0;
	}
}

static bool holds(u8 operation, u64 a, u64 b)
{
	switch (operation) {
	case BPF_JEQ:
		return a == b;
	case BPF_JNE:
		return a != b;
	case BPF_JGT:
		return a > b;
	case BPF_JGE:
		return a >= b;
	case BPF_JLT:
		return a < b;
	case BPF_JLE:
		return a <= b;
	case BPF_JSET:
		return a & b;
	default:
		return true;
	}
}

static u64 run(struct machine machine, const struct linked_program *program)
{
	u64 *r = machine.registers;

	for (const struct bpf_insn *insn = program->code.items; !is_exit(insn); insn++) {
		int class = BPF_CLASS(insn->code), bits = class == BPF_ALU || class == BPF_JMP32 ? 32 : 64;
		u64 mask = UINT64_MAX >> (64 - bits), a = r[insn->dst_reg] & mask, loaded = 0;
		u64 b = (BPF_SRC(insn->code) == BPF_X ? r[insn->src_reg] : (u64)(s64)insn->imm) & mask;

		assert_in_range(insn - program->code.items, 0, program->code.count - 1);
		if (is_wide(insn)) {
			r[insn->dst_reg] = insn->imm * MAP_BYTES + insn[1].imm;
			insn++;
		} else if (class == BPF_LDX) {
			memcpy(&loaded, (char *)machine.maps + r[insn->src_reg] + insn->off,
			       BPF_SIZE(insn->code) == BPF_B   ? 1
			       : BPF_SIZE(insn->code) == BPF_W ? 4
							       : 8);
			r[insn->dst_reg] = loaded;
		} else if (class == BPF_STX) {
			machine.effects = machine.effects * 31 + r[insn->src_reg];
		} else if (is_call(insn)) {
			for (int i = BPF_REG_5; i >= BPF_REG_0; i--)
				r[i] = machine.effects = machine.effects * 31 + (i ? r[i] : 0);
		} else if (is_jump(insn)) {
			insn += holds(BPF_OP(insn->code), a, b) ? insn->off : 0;
		} else {
			r[insn->dst_reg] = compute(BPF_OP(insn->code), a, b, bits) & mask;
		}
	}
	return machine.effects * 31 + r[BPF_REG_0];
}

static void add(struct linked_program *program, const struct bpf_insn *code, size_t count)
{
	memcpy(vec_extend(&program->code, count), code, count * sizeof(*code));
}

#define ADD(program, ...)                                \
	add(program, (struct bpf_insn[]){ __VA_ARGS__ }, \
	    sizeof((struct bpf_insn[]){ __VA_ARGS__ }) / sizeof(struct bpf_insn))

/* Each step is three instructions long, so that a jump can land on any. */
static void add_step(struct linked_program *program, int step)
{
	int to = PICK(0, 1, 6, 7), from = PICK(0, 1, 6, 7), value = PICK(0, 1, 2, 31, 33, -1, INT32_MAX);
	int source = PICK(BPF_K, BPF_X);
	struct bpf_insn arithmetic = INSN(
		PICK(BPF_ALU, BPF_ALU64) | source |
			PICK(BPF_MOV, BPF_MOV, BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_LSH, BPF_RSH),
		to, from, 0, value);
	struct bpf_insn load =
		INSN(BPF_LDX | BPF_MEM | PICK(BPF_B, BPF_W, BPF_DW), from, POINTER, PICK(0, 4), 0);
	struct bpf_insn store = INSN(BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, to, -8, 0);
	struct bpf_insn test =
		INSN(PICK(BPF_JMP, BPF_JMP32) | source |
			     PICK(BPF_JEQ, BPF_JNE, BPF_JGT, BPF_JGE, BPF_JLT, BPF_JLE, BPF_JSET),
		     to, from, 3 * (int)random_below(MIN(STEPS - step, 5)), value);

	switch (random_below(8)) {
	case 0:
		ADD(program, ADDRESS(POINTER, PICK(CONSTANTS, CONSTANTS, VARIABLES), PICK(0, 4)), load);
		break;
	case 1:
		ADD(program, arithmetic, INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_trace_printk), load);
		break;
	case 2:
		ADD(program, INSN(BPF_JMP | BPF_JEQ | BPF_K, ROUNDS, 0, 2, 0),
		    INSN(BPF_ALU64 | BPF_ADD | BPF_K, ROUNDS, 0, 0, -1),
		    INSN(BPF_JMP | BPF_JA, 0, 0, -3 * (1 + (int)random_below(MIN(step, 5) + 1)), 0));
		break;
	case 3:
	case 4:
		ADD(program, load, arithmetic, store);
		break;
	default:
		ADD(program, arithmetic, load, test);
	}
}

static void random_programs_do_the_same_when_pruned(void **state)
{
	size_t before = 0, after = 0;

	for (int round = 0; round < 20000; round++) {
		AUTO_VALUE(linked_program_free) struct linked_program program = { 0 };
		struct machine machine = { 0 };

		for (size_t i = 0; i < sizeof(machine.maps); i++)
			((char *)machine.maps)[i] = (char)PICK(0, 0, 0, 0, 1, 2, 255);
		for (int i = 0; i < MAX_BPF_REG; i++)
			machine.registers[i] = random_below(3);
		ADD(&program, MOVE_NUMBER(ROUNDS, PICK(0, 1, 3)), ADDRESS(POINTER, CONSTANTS, 0));
		for (int step = 0; step < STEPS; step++)
			add_step(&program, step);
		ADD(&program, EXIT);
		u64 expected = run(machine, &program);

		before += program.code.count;
		kernel_prune(&program, &(struct frozen_map){ CONSTANTS, machine.maps[CONSTANTS], MAP_BYTES });
		after += program.code.count;
		assert_int_equal(run(machine, &program), expected);
	}
	assert_true(after < before * 9 / 10);
}

static void a_function_that_is_never_called_goes_with_its_records(void **state)
{
	AUTO_VALUE(linked_program_free) struct linked_program program = { 0 };
	const struct bpf_insn expected[] = { CALL(1), EXIT, MOVE_NUMBER(0, 2), EXIT };

	ADD(&program, ADDRESS(6, CONSTANTS, 1), INSN(BPF_LDX | BPF_MEM | BPF_B, 6, 6, 0, 0),
	    INSN(BPF_JMP | BPF_JEQ | BPF_K, 6, 0, 1, 7), CALL(2), CALL(3), EXIT);
	ADD(&program, MOVE_NUMBER(0, 1), EXIT);
	ADD(&program, MOVE_NUMBER(0, 2), EXIT);
	for (u32 i = 0; i < 3; i++)
		vec_push(&program.functions, (struct bpf_func_info){ (u32[]){ 0, 7, 9 }[i], .type_id = i });
	for (u32 i = 0; i < 4; i++)
		vec_push(&program.lines, (struct bpf_line_info){ (u32[]){ 0, 5, 7, 9 }[i], .line_col = i });
	kernel_prune(&program, &(struct frozen_map){ CONSTANTS, "\0\7", 2 });
	assert_int_equal(program.code.count, ARRAY_SIZE(expected));
	assert_memory_equal(program.code.items, expected, sizeof(expected));
	assert_int_equal(program.functions.count, 2);
	assert_memory_equal(program.functions.items, ((u32[]){ 0, 0, 2, 2 }),
			    2 * sizeof(struct bpf_func_info));
	assert_int_equal(program.lines.count, 2);
	assert_memory_equal(program.lines.items, ((u32[]){ 0, 0, 0, 1, 2, 0, 0, 3 }),
			    2 * sizeof(struct bpf_line_info));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(random_programs_do_the_same_when_pruned),
					    cmocka_unit_test(
						    a_function_that_is_never_called_goes_with_its_records) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

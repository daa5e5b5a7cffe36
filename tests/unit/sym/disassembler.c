#include "sym/disassembler.h"

#include <elf.h>

#include "tests/unit/unit.h"

/* `expected` has a line of "SIZE MNEMONIC OPERANDS" for each instruction. */
static void assert_decodes(u16 machine, const char *bytes, size_t size, const char *expected)
{
	AUTO_VALUE(annotation_empty) struct annotation function = { 0 };
	AUTO_STRBUF struct strbuf text = { 0 };
	struct disassembler *disassembler = NULL;

	assert_ok(disassembler_open(false, &disassembler));
	disassembler_decode(disassembler, machine, (const u8 *)bytes, size, 0x1000, &function);
	disassembler_close(disassembler);
	vec_for_each(instruction, &function.instructions) {
		strbuf_format(&text, "%u %s ", instruction->size,
			      annotation_text(&function, instruction->mnemonic));
		annotation_add_operands(&function, instruction, &text);
		strbuf_add_char(&text, '\n');
	}
	assert_string_equal(strbuf_text(&text), expected);
}

#define ASSERT_DECODES(machine, bytes, expected) assert_decodes(machine, bytes, sizeof(bytes) - 1, expected)

static void targets_are_addresses(void **state)
{
	ASSERT_DECODES(EM_X86_64, "\xe8\xfb\x00\x00\x00\x75\xf9\x8b\x05\x10\x00\x00\x00\xff\xe0",
		       "5 callq 1100\n2 jne 1000\n6 movl 0x10(%rip), %eax  # 101d\n2 jmpq *%rax\n");
	ASSERT_DECODES(EM_AARCH64, "\x04\x00\x00\x94\xe0\xff\x1f\x37", "4 bl 1010\n4 tbnz w0, #3, 1000\n");
}

/* tileloadd, which capstone lacks. Its last byte would otherwise start a call. */
static void an_unknown_instruction_does_not_garble_the_next(void **state)
{
	ASSERT_DECODES(EM_X86_64, "\xc4\xe2\x7b\x4b\x04\xe8\x90\x90\x90\x90",
		       "6 .byte 0xc4,0xe2,0x7b,0x4b,0x04,0xe8\n1 nop \n1 nop \n1 nop \n1 nop \n");
	ASSERT_DECODES(EM_AARCH64, "\xff\xff\xff\xff\x1f\x20\x03\xd5\x01",
		       "4 .inst 0xffffffff\n4 nop \n1 .byte 0x01\n");
}

static void any_bytes_are_covered_exactly(void **state)
{
	static const u16 machines[] = { EM_X86_64, EM_386, EM_AARCH64 };
	struct disassembler *disassembler = NULL;
	static u8 bytes[50001];

	assert_ok(disassembler_open(false, &disassembler));
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = hash_bytes(&i, sizeof(i));
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		AUTO_VALUE(annotation_empty) struct annotation function = { 0 };
		u64 next = 0;

		disassembler_decode(disassembler, machines[i], bytes, sizeof(bytes), 0, &function);
		vec_for_each(instruction, &function.instructions) {
			assert_int_equal(instruction->address, next);
			assert_in_range(instruction->size, 1, INSTRUCTION_LIMIT);
			next += instruction->size;
		}
		assert_int_equal(next, sizeof(bytes));
	}
	disassembler_close(disassembler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(targets_are_addresses),
		cmocka_unit_test(an_unknown_instruction_does_not_garble_the_next),
		cmocka_unit_test(any_bytes_are_covered_exactly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

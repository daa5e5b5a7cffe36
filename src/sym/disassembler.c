#include "sym/disassembler.h"

#include <capstone/capstone.h>
#include <elf.h>

#include "base/library.h"
#include "sym/x86_length.h"

/* The structs differ between major versions, so the library must be the header's. */
#define SONAME(prefix, major) SONAME_TEXT(prefix, major)
#define SONAME_TEXT(prefix, major) prefix #major

enum {
	ARM64_SIZE = 4
};

static const struct architecture {
	u16 machine;
	cs_arch arch;
	cs_mode mode;
} architectures[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64 },
	{ EM_386, CS_ARCH_X86, CS_MODE_32 },
	{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM },
};

struct disassembler {
	void *library;
	__typeof__(&cs_disasm_iter) decode_next;
	csh handles[ARRAY_SIZE(architectures)];
	cs_insn *decoded[ARRAY_SIZE(architectures)];
};

struct error *disassembler_open(bool intel_syntax, struct disassembler **out)
{
	void *library;

	TRY(library_open(SONAME("libcapstone.so.", CS_API_MAJOR), SONAME("libcapstone", CS_API_MAJOR),
			 &library));
	__typeof__(&cs_option) set_option = LIBRARY_FUNCTION(library, cs_option);
	struct disassembler *disassembler = NEW(struct disassembler);

	disassembler->library = library;
	disassembler->decode_next = LIBRARY_FUNCTION(library, cs_disasm_iter);
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		csh *handle = &disassembler->handles[i];

		if (LIBRARY_FUNCTION(library, cs_open)(architectures[i].arch, architectures[i].mode,
						       handle)) {
			disassembler_close(disassembler);
			return error_new(ENOTSUP, "this capstone library was built without x86 or arm64");
		}
		set_option(*handle, CS_OPT_DETAIL, CS_OPT_ON);
		if (architectures[i].arch == CS_ARCH_X86 && !intel_syntax)
			set_option(*handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
		disassembler->decoded[i] = LIBRARY_FUNCTION(library, cs_malloc)(*handle);
	}
	*out = disassembler;
	return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
	for (size_t i = 0; disassembler && i < ARRAY_SIZE(architectures) && disassembler->decoded[i]; i++) {
		LIBRARY_FUNCTION(disassembler->library, cs_free)(disassembler->decoded[i], 1);
		LIBRARY_FUNCTION(disassembler->library, cs_close)(&disassembler->handles[i]);
	}
	free(disassembler);
}

static ssize_t architecture_of(u16 machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].machine == machine)
			return (ssize_t)i;
	return -1;
}

bool disassembler_knows(u16 machine)
{
	return architecture_of(machine) >= 0;
}

static bool is_in_group(const cs_insn *decoded, u8 group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static void find_x86_target(const cs_insn *decoded, struct instruction *out)
{
	const cs_x86 *x86 = &decoded->detail->x86;

	for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count; operand++) {
		if (operand->type == X86_OP_IMM && is_in_group(decoded, CS_GRP_BRANCH_RELATIVE)) {
			out->reference = is_in_group(decoded, CS_GRP_CALL) ? REFERS_BY_CALL : REFERS_BY_JUMP;
			out->target = operand->imm;
		} else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP &&
			   operand->mem.segment == X86_REG_INVALID) {
			out->reference = REFERS_TO_DATA;
			out->target = decoded->address + decoded->size + operand->mem.disp;
		}
	}
}

static void find_arm64_target(const cs_insn *decoded, struct instruction *out)
{
	const cs_arm64 *arm64 = &decoded->detail->arm64;

	if (!arm64->op_count || arm64->operands[arm64->op_count - 1].type != ARM64_OP_IMM ||
	    !is_in_group(decoded, CS_GRP_BRANCH_RELATIVE))
		return;
	out->reference = decoded->id == ARM64_INS_BL ? REFERS_BY_CALL : REFERS_BY_JUMP;
	out->target = arm64->operands[arm64->op_count - 1].imm;
}

/* In some AVX-512 instructions, capstone 4 takes an index register for a vector, which only these have. */
static bool is_misread(const cs_insn *decoded, u16 machine)
{
	const cs_x86 *x86 = &decoded->detail->x86;

	for (size_t i = 0; machine != EM_AARCH64 && i < x86->op_count; i++)
		if (x86->operands[i].type == X86_OP_MEM && x86->operands[i].mem.index >= X86_REG_XMM0 &&
		    x86->operands[i].mem.index <= X86_REG_ZMM31)
			return !strstr(decoded->mnemonic, "gather") && !strstr(decoded->mnemonic, "scatter");
	return false;
}

static void describe(cs_insn *decoded, u16 machine, struct annotation *function, struct instruction *out)
{
	(machine == EM_AARCH64 ? find_arm64_target : find_x86_target)(decoded, out);
	if (out->reference == REFERS_BY_JUMP || out->reference == REFERS_BY_CALL) {
		char *space = strrchr(decoded->op_str, ' ');

		*(space ? space + 1 : decoded->op_str) = '\0';
	}
	out->size = decoded->size;
	out->mnemonic = annotation_add_text(function, decoded->mnemonic);
	out->operands = annotation_add_text(function, decoded->op_str);
}

/* In the form that an assembler takes. */
static void describe_unknown(const u8 *bytes, bool is_word, struct annotation *function,
			     struct instruction *out)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	if (is_word)
		strbuf_format(&text, "0x%02x%02x%02x%02x", bytes[3], bytes[2], bytes[1], bytes[0]);
	for (size_t i = 0; !is_word && i < out->size; i++)
		strbuf_format(&text, "%s0x%02x", i ? "," : "", bytes[i]);
	out->mnemonic = annotation_add_text(function, is_word ? ".inst" : ".byte");
	out->operands = annotation_add_text(function, strbuf_text(&text));
}

/* The size that the encoding alone shows, or 0. */
static size_t evident_size(u16 machine, const u8 *bytes, size_t size)
{
	if (machine == EM_AARCH64)
		return size >= ARM64_SIZE ? ARM64_SIZE : 0;
	return machine == EM_X86_64 ? x86_length(bytes, MIN(size, (size_t)INSTRUCTION_LIMIT)) : 0;
}

void disassembler_decode(struct disassembler *disassembler, u16 machine, const u8 *bytes, size_t size,
			 u64 address, struct annotation *out)
{
	ssize_t which = architecture_of(machine);
	cs_insn *decoded = disassembler->decoded[which];

	for (size_t at = 0; at < size; at += vec_last(&out->instructions).size) {
		struct instruction *instruction = vec_extend(&out->instructions, 1);
		const uint8_t *next = bytes + at;
		size_t left = size - at, evident = evident_size(machine, next, left);
		uint64_t next_address = instruction->address = address + at;

		/* capstone lacks newer instructions, and takes some of them for others of another size. */
		if (disassembler->decode_next(disassembler->handles[which], &next, &left, &next_address,
					      decoded) &&
		    (evident ? decoded->size == evident : decoded->size <= INSTRUCTION_LIMIT) &&
		    !is_misread(decoded, machine)) {
			describe(decoded, machine, out, instruction);
		} else {
			instruction->size = evident ?: 1;
			describe_unknown(bytes + at, machine == EM_AARCH64 && evident, out, instruction);
		}
		memcpy(instruction->bytes, bytes + at, instruction->size);
	}
}

#include "collect/prog_arch.h"

#define DECOY(name, code)                                                                      \
	void name(void);                                                                       \
	__asm__(".pushsection .text; .balign 16; .type " #name ", %function; " #name ": " code \
		"; ret; .popsection")

#if defined(__x86_64__)

DECOY(decoy_push, "push %rbp; pop %rbp");
DECOY(decoy_nop, "nop");
DECOY(decoy_long_nop, ".byte 0x0f, 0x1f, 0x44, 0, 0");
DECOY(decoy_endbr, "endbr64");
DECOY(decoy_jump, "jmp 1f; 1:");
DECOY(decoy_other, "mov %rdi, %rax");

const struct arch_decoy arch_decoys[] = {
	{ 0xf8, 0x50, decoy_push },
	{ 0xf8ff, 0x5041, decoy_push }, /* of r8 to r15 */
	{ 0xff, 0x90, decoy_nop },
	{ 0xffffffff, 0x00441f0f, decoy_long_nop },
	{ 0xffffffff, 0xfa1e0ff3, decoy_endbr },
	{ 0xfe, 0xe8, decoy_jump }, /* call and jmp */
	{ 0xff, 0xeb, decoy_jump },
	{ 0xf0, 0x70, decoy_jump }, /* conditional */
	{ 0xf0ff, 0x800f, decoy_jump },
	{ 0, 0, decoy_other },
};
const char arch_getpgid[] = "__x64_sys_getpgid";
const bool arch_pmu_has_nmi = true;

u32 arch_instructions_to_return(const u32 *code, size_t words)
{
	return 0;
}

#elif defined(__aarch64__)

DECOY(decoy_push, "stp x29, x30, [sp, -16]!; ldp x29, x30, [sp], 16");
DECOY(decoy_nop, "nop");
DECOY(decoy_jump, "b 1f; 1:");
DECOY(decoy_other, "mov x0, x1");

const struct arch_decoy arch_decoys[] = {
	{ 0xffc07fff, 0xa9807bfd, decoy_push },
	{ 0xffffffff, 0xd503201f, decoy_nop },
	{ 0x7c000000, 0x14000000, decoy_jump }, /* b and bl */
	{ 0x7c000000, 0x34000000, decoy_jump }, /* cbz and tbz */
	{ 0xff000000, 0x54000000, decoy_jump }, /* conditional */
	{ 0xff000000, 0xd6000000, decoy_jump }, /* br and ret */
	{ 0x1f000000, 0x10000000, decoy_jump }, /* adr and adrp, emulated alike */
	{ 0, 0, decoy_other },
};
const char arch_getpgid[] = "__arm64_sys_getpgid";
const bool arch_pmu_has_nmi = false;

u32 arch_instructions_to_return(const u32 *code, size_t words)
{
	for (u32 i = 0; i < words; i++)
		if (code[i] == 0xd65f03c0)
			return i + 1;
	return 0;
}

#endif

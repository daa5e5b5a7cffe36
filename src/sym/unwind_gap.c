#include "sym/unwind_gap.h"

#include "sym/unwind_cfi.h"

enum {
	ENTRY_SIZE = 96, /* enough for the _start of ld.so, which calls the constructors */
	PLT_ENTRY_SIZE = 16,
};

struct patch {
	u64 start, end;
	struct unwind_rule rule;
};
typedef VEC(struct patch) patches;

/* The system call rt_sigreturn, as every C library and the vDSO spell it. */
static const struct trampoline {
	u8 code[9];
	u8 size;
} trampolines[] = {
	[UNWIND_X86_64] = { { 0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05 }, 9 },
	[UNWIND_ARM64] = { { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 }, 8 },
};

struct unwind_rule unwind_gap_frameless(enum unwind_arch arch)
{
	struct unwind_machine machine = unwind_machine(arch);
	struct unwind_rule rule = { .kind = UNWIND_OFFSET, .base = machine.sp, .cfa = 8, .ra = -8 };

	if (machine.has_link_register) {
		rule.cfa = 0;
		rule.ra = machine.extra;
		rule.flags = UNWIND_RA_IN_REGISTER;
	}
	return rule;
}

static void find_entry(const struct elf_file *file, patches *out)
{
	const GElf_Shdr *text = elf_file_section(file, ".text");
	u64 entry = file->header.e_entry;
	bool is_library = file->header.e_type == ET_DYN && !elf_file_segment(file, PT_INTERP);

	/* Older linkers make the start of .text the entry of a library that has none. */
	if (entry && !(is_library && (!text || text->sh_addr == entry)))
		vec_push(out, (struct patch){ entry, entry + ENTRY_SIZE, { .kind = UNWIND_ENTRY } });
}

/* Entries that bind lazily push their number on x86-64; the header that they jump to pushes on both. */
static void add_lazy_plt(enum unwind_arch arch, const struct elf_file *file, const GElf_Shdr *plt,
			 patches *out)
{
	struct unwind_rule entry = unwind_gap_frameless(arch), pushed = entry;
	u64 start = plt->sh_addr, end = start + plt->sh_size;

	pushed.cfa += 16;
	if (arch == UNWIND_ARM64) {
		vec_push(out, (struct patch){ start, start + 4, entry });
		vec_push(out, (struct patch){ start + 4, start + 32, pushed });
		vec_push(out, (struct patch){ start + 32, end, entry });
		return;
	}
	vec_push(out, (struct patch){ start + 6, start + PLT_ENTRY_SIZE, pushed });
	pushed.cfa -= 8;
	vec_push(out, (struct patch){ start, start + 6, pushed });
	entry.kind = UNWIND_PLT;
	entry.cfa_addend = elf_file_section(file, ".plt.sec") ? 9 : 11;
	vec_push(out, (struct patch){ start + PLT_ENTRY_SIZE, end, entry });
}

static void find_plts(enum unwind_arch arch, const struct elf_file *file, patches *out)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const GElf_Shdr *plt = elf_file_section(file, names[i]);

		if (plt && i == 0 && elf_file_section(file, ".dynsym"))
			add_lazy_plt(arch, file, plt, out);
		else if (plt)
			vec_push(out, (struct patch){ plt->sh_addr, plt->sh_addr + plt->sh_size,
						      unwind_gap_frameless(arch) });
	}
}

/* On x86-64, _init and _fini push no frame pointer. They only keep the stack aligned until they return. */
static void find_init_and_fini(const struct elf_file *file, u64 start, u64 end, patches *out)
{
	static const char *const names[] = { ".init", ".fini" };
	static const u8 align[] = { 0x48, 0x83, 0xec, 0x08 }; /* sub $8, %rsp */
	struct unwind_rule frameless = unwind_gap_frameless(UNWIND_X86_64), aligned = frameless;
	u8 code[8];

	aligned.cfa += 8;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const GElf_Shdr *section = elf_file_section(file, names[i]);

		if (!section || section->sh_addr >= end || section->sh_addr + section->sh_size <= start ||
		    !elf_file_read(file, section->sh_offset, code, sizeof(code)))
			continue;

		const u8 *found = memmem(code, sizeof(code), align, sizeof(align));
		u64 last = section->sh_addr + section->sh_size - 1;

		if (!found)
			continue;
		u64 body = section->sh_addr + (found - code) + sizeof(align);

		vec_push(out, (struct patch){ section->sh_addr, body, frameless });
		vec_push(out, (struct patch){ body, last, aligned });
		vec_push(out, (struct patch){ last, last + 1, frameless });
	}
}

static void find_trampolines(enum unwind_arch arch, const struct elf_file *file, u64 start, u64 end,
			     patches *out)
{
	const struct trampoline *trampoline = &trampolines[arch];
	u64 offset;

	if (!elf_file_offset_of(file, start, &offset) || offset >= (u64)file->status.st_size)
		return;

	u64 before = MIN(offset, trampoline->size);
	u64 size = before + MIN(end - start + trampoline->size, file->status.st_size - offset);
	AUTO_FREE u8 *code = elf_file_copy(file, offset - before, size);

	for (const u8 *at = code;
	     at && (at = memmem(at, code + size - at, trampoline->code, trampoline->size)); at++) {
		u64 address = start - before + (at - code);

		/* A caller is looked up by the byte before its return address. */
		vec_push(out, (struct patch){
				      address - 1, address + trampoline->size, { .kind = UNWIND_SIGNAL } });
	}
}

static int compare_patches(const void *a, const void *b)
{
	return COMPARE(((const struct patch *)a)->start, ((const struct patch *)b)->start);
}

void unwind_gap_fill(enum unwind_arch arch, const struct elf_file *file, u64 start, u64 end, unwind_rows *out)
{
	const struct unwind_rule by_frame_pointer = { .kind = UNWIND_FRAME_POINTER };
	AUTO_VEC patches known = {};

	find_entry(file, &known);
	find_plts(arch, file, &known);
	if (arch == UNWIND_X86_64)
		find_init_and_fini(file, start, end, &known);
	find_trampolines(arch, file, start, end, &known);
	vec_sort(&known, compare_patches);
	unwind_rows_add(out, start, by_frame_pointer);
	vec_for_each(patch, &known) {
		if (patch->start >= end || patch->end <= MAX(start, patch->start))
			continue;
		unwind_rows_add(out, MAX(start, patch->start), patch->rule);
		if (patch->end < end)
			unwind_rows_add(out, patch->end, by_frame_pointer);
	}
}

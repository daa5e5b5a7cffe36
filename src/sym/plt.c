#include "sym/plt.h"

#include "base/text.h"
#include "sym/relocations.h"
#include "sym/symtab.h"

struct entry {
	struct question question;
	u64 start, size;
	struct place target; /* `offset` is the slot's address, and `name` the function's once it is known */
};

typedef VEC(struct entry) entries;

static bool skip_bytes(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return cursor_left(code) >= size && !memcmp(code->bytes + code->offset, bytes, size) &&
	       cursor_take(code, size);
}

/* [endbr64] [mov $index, %r11d] [bnd] jmp *slot(%rip), in 8 or 16 bytes. */
static bool decode_x86(struct window *window, const GElf_Shdr *section, bool is_lazy, struct entry *entry)
{
	for (u64 alignment = 8; alignment <= 16; alignment *= 2) {
		u64 at = (entry->question.address - section->sh_addr) & -alignment;
		struct cursor code = window_view(window, section->sh_offset + at, 16);

		skip_bytes(&code, "\xf3\x0f\x1e\xfa");
		if (skip_bytes(&code, "\x41\xbb"))
			cursor_u32(&code);
		skip_bytes(&code, "\xf2");
		if (!skip_bytes(&code, "\xff\x25"))
			continue;
		s32 distance = (s32)cursor_u32(&code);

		entry->start = section->sh_addr + at;
		entry->size = (is_lazy && section->sh_entsize != 8) || code.offset > 8 ? 16 : 8;
		entry->target.offset = entry->start + code.offset + distance;
		return !code.failed && entry->question.address - entry->start < entry->size;
	}
	return false;
}

static u32 arm64_instruction(struct window *window, const GElf_Shdr *section, u64 address)
{
	struct cursor code = window_view(window, section->sh_offset + (address - section->sh_addr), 4);

	return cursor_u32(&code);
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; and up to four more. */
static bool decode_arm64(struct window *window, const GElf_Shdr *section, struct entry *entry)
{
	const u32 bti = 0xd503245f;
	u64 at = entry->question.address & ~3ULL;

	if (arm64_instruction(window, section, at) == bti)
		at += 4;
	for (int tries = 0; tries < 6 && at >= section->sh_addr; tries++, at -= 4) {
		u32 adrp = arm64_instruction(window, section, at),
		    ldr = arm64_instruction(window, section, at + 4);

		if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
			continue;
		s32 pages = (s32)(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;
		bool has_bti = arm64_instruction(window, section, at - 4) == bti;

		entry->start = has_bti ? at - 4 : at;
		entry->size = has_bti || tries >= 4 ? 24 : 16;
		entry->target.offset = (at & ~0xfffULL) + pages * 4096LL + (ldr >> 10 & 0xfff) * 8ULL;
		return true;
	}
	return false;
}

static const struct elf_section *plt_holding(const struct elf_file *file, u64 address)
{
	vec_for_each(section, &file->sections)
		if (address - section->header.sh_addr < section->header.sh_size &&
		    (text_after(section->name, ".plt") || text_equal(section->name, ".iplt")))
			return section;
	return NULL;
}

static void take_entries(const struct elf_file *file, struct inquiry *inquiry, entries *out)
{
	AUTO_WINDOW struct window window = { .fd = file->fd, .block = WINDOW_SEARCH, .swap = file->swap };
	size_t kept = 0;

	vec_for_each(question, &inquiry->questions) {
		const struct elf_section *plt = plt_holding(file, question->address);
		struct entry entry = { .question = *question };

		if (!plt)
			inquiry->questions.items[kept++] = *question;
		else if (file->header.e_machine == EM_X86_64
				 ? decode_x86(&window, &plt->header, text_equal(plt->name, ".plt"), &entry)
				 : file->header.e_machine == EM_AARCH64 &&
					   decode_arm64(&window, &plt->header, &entry))
			vec_push(out, entry);
		else
			question_answer(question, NULL, plt->header.sh_addr, plt->header.sh_size);
	}
	inquiry->questions.count = kept;
}

/* A slot without a symbol is filled by an ifunc's resolver, whose own symbol has the function's name. */
static void name_slots(const struct elf_file *file, struct inquiry *slots)
{
	AUTO_RELOCATIONS struct relocations list = relocations_of(file, slots->effort);
	AUTO_WINDOW struct window window = { .fd = file->fd,
					     .block = WINDOW_SEARCH,
					     .effort = slots->effort };
	AUTO_INQUIRY struct inquiry resolvers = { .strings = slots->strings, .effort = slots->effort };
	struct relocation relocation;
	struct symtab table;
	size_t found = 0;

	symtab_find(file, SHT_DYNSYM, &table);
	while (found < slots->questions.count && relocations_next(&list, &relocation)) {
		inquiry_for_each_in(i, slots, relocation.address, 1) {
			struct place *target = slots->questions.items[i].place;
			const char *name = symtab_name_of(&table, relocation.symbol, &window);

			found++;
			if (name)
				target->name = inquiry_keep(slots, name);
			else
				vec_push(&resolvers.questions,
					 (struct question){ relocation.addend, target });
		}
	}
	inquiry_sort(&resolvers);
	symtab_name(&table, NULL, &resolvers);
	if (symtab_find(file, SHT_SYMTAB, &table))
		symtab_name(&table, NULL, &resolvers);
}

void plt_name(const struct elf_file *file, struct inquiry *inquiry)
{
	AUTO_VEC entries found = { 0 };
	AUTO_INQUIRY struct inquiry slots = { .strings = inquiry->strings, .effort = inquiry->effort };

	take_entries(file, inquiry, &found);
	vec_for_each(entry, &found)
		vec_push(&slots.questions, (struct question){ entry->target.offset, &entry->target });
	inquiry_sort(&slots);
	name_slots(file, &slots);
	vec_for_each(entry, &found) {
		AUTO_FREE char *name = entry->target.name ? mem_format("%s@plt", entry->target.name) : NULL;

		question_answer(&entry->question, name ? inquiry_keep(inquiry, name) : NULL, entry->start,
				entry->size);
	}
}

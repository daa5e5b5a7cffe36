#include "sym/relocations.h"

struct relocations relocations_of(const struct elf_file *file, struct effort *effort)
{
	return (struct relocations){
		.file = file,
		.window = { .fd = file->fd, .block = WINDOW_SCAN, .swap = file->swap, .effort = effort },
		.sections_left = file->is_64_bit ? file->sections.count : 0
	};
}

bool relocations_next(struct relocations *list, struct relocation *out)
{
	while (list->offset >= list->end) {
		if (!list->sections_left)
			return false;
		const GElf_Shdr *section = &list->file->sections.items[--list->sections_left].header;

		if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC) {
			list->offset = section->sh_offset;
			list->end = section->sh_offset + section->sh_size;
		}
	}
	struct cursor in = window_view(&list->window, list->offset, sizeof(Elf64_Rela));

	list->offset += sizeof(Elf64_Rela);
	out->address = cursor_u64(&in);
	out->symbol = ELF64_R_SYM(cursor_u64(&in));
	out->addend = cursor_u64(&in);
	return !in.failed && effort_spend(list->window.effort, 1);
}

void relocations_free(struct relocations *list)
{
	window_free(&list->window);
}

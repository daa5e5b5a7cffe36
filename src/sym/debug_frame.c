#include "sym/debug_frame.h"

#include <elfutils/libdw.h>

#include "sym/elf_inflate.h"

enum {
	SECTION_LIMIT = 64 << 20
};

struct function {
	u64 start, end;
	Dwarf_Off entry;
};

struct debug_frame {
	const struct elf_file *file;
	Elf *elf;
	Elf_Data *data;
	void *inflated;
	VEC(struct function) functions; /* sorted */
};

static Elf_Data *read_section(struct debug_frame *frame, size_t index)
{
	Elf_Scn *section = elf_getscn(frame->elf, index);
	GElf_Chdr compression;

	if (gelf_getchdr(section, &compression) &&
	    (compression.ch_size > SECTION_LIMIT || !(frame->inflated = elf_inflate(frame->elf, section))))
		return NULL;
	return elf_getdata(section, NULL);
}

static bool read_entry(const struct debug_frame *frame, Dwarf_Off offset, Dwarf_Off *next,
		       Dwarf_CFI_Entry *out)
{
	return dwarf_next_cfi(frame->file->header.e_ident, frame->data, false, offset, next, out) == 0;
}

static struct cursor cursor_between(const struct debug_frame *frame, const u8 *start, const u8 *end)
{
	return (struct cursor){ .bytes = start, .size = end - start, .swap = frame->file->swap };
}

/* Sets the bounds and the instructions. */
static void read_function(const struct debug_frame *frame, const Dwarf_FDE *entry, struct fde *out)
{
	out->instructions = cursor_between(frame, entry->start, entry->end);
	out->start = cursor_u64(&out->instructions);
	out->end = out->start + cursor_u64(&out->instructions);
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct function *)a)->start, ((const struct function *)b)->start);
}

static void index_functions(struct debug_frame *frame)
{
	Dwarf_CFI_Entry entry;
	struct fde fde;

	for (Dwarf_Off at = 0, next; read_entry(frame, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		read_function(frame, &entry.fde, &fde);
		/* Linkers leave the entries of discarded functions, at address 0. */
		if (fde.start && fde.start < fde.end)
			vec_push(&frame->functions, (struct function){ fde.start, fde.end, at });
	}
	vec_sort(&frame->functions, compare_functions);
}

struct debug_frame *debug_frame_open(const struct elf_file *file)
{
	const GElf_Shdr *header = elf_file_section(file, ".debug_frame");

	if (!header || header->sh_size > SECTION_LIMIT || !elf_file_fits_libelf(file))
		return NULL;

	struct debug_frame *frame = NEW(struct debug_frame);
	size_t index = CONTAINER_OF(header, struct elf_section, header) - file->sections.items;

	frame->file = file;
	frame->elf = elf_file_begin(file);
	frame->data = frame->elf ? read_section(frame, index) : NULL;
	if (frame->data)
		index_functions(frame);
	return frame;
}

void debug_frame_close(struct debug_frame *frame)
{
	if (!frame)
		return;
	elf_end(frame->elf);
	free(frame->inflated);
	vec_free(&frame->functions);
	free(frame);
}

bool debug_frame_find(const struct debug_frame *frame, u64 address, struct fde *out)
{
	size_t index = vec_count_up_to(&frame->functions, end, address);
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off next;

	if (index == frame->functions.count ||
	    !read_entry(frame, frame->functions.items[index].entry, &next, &entry) ||
	    !read_entry(frame, entry.fde.CIE_pointer, &next, &common) || !dwarf_cfi_cie_p(&common))
		return false;
	*out = (struct fde){
		.code_alignment = common.cie.code_alignment_factor,
		.data_alignment = common.cie.data_alignment_factor,
		.return_register = common.cie.return_address_register,
		.is_signal_frame = strchr(common.cie.augmentation, 'S'),
		.initial_instructions = cursor_between(frame, common.cie.initial_instructions,
						       common.cie.initial_instructions_end),
	};
	read_function(frame, &entry.fde, out);
	return true;
}

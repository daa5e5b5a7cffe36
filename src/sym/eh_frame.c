#include "sym/eh_frame.h"

#include <dwarf.h>

#include "sym/window.h"

enum {
	ENTRY_LIMIT = 1 << 20,
	INDEX_LIMIT = 4 << 20,
	/* The index is cut into groups, whose first addresses are remembered as a search meets them. */
	GROUP_ENTRIES = 256,
	TABLE_ENTRY_BYTES = 8,
};

struct index_entry {
	u64 start;
	u64 fde; /* its address */
};

struct eh_frame {
	struct elf_file *file;
	struct window table_window, fde_window, cie_window;
	u64 to_offset; /* added to an address in .eh_frame, gives its offset in the file */
	size_t count;
	u64 header_address; /* what the entries of .eh_frame_hdr count from */
	u64 table_offset;
	VEC(struct index_entry) own_index; /* in place of that table */
	u64 *group_starts;		   /* 0 until known */
};

s64 eh_frame_signed(struct cursor *cursor)
{
	size_t before = cursor->offset;
	u64 value = cursor_varint(cursor);
	size_t bits = 7 * (cursor->offset - before);

	if (bits && bits < 64 && value >> (bits - 1) & 1)
		value |= ~0ULL << bits;
	return (s64)value;
}

static u64 read_value(const struct eh_frame *frame, struct cursor *in, u8 encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return cursor_word(in, frame->file->is_64_bit);
	case DW_EH_PE_uleb128:
		return cursor_varint(in);
	case DW_EH_PE_sleb128:
		return eh_frame_signed(in);
	case DW_EH_PE_udata2:
		return cursor_u16(in);
	case DW_EH_PE_sdata2:
		return (s16)cursor_u16(in);
	case DW_EH_PE_udata4:
		return cursor_u32(in);
	case DW_EH_PE_sdata4:
		return (s32)cursor_u32(in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in);
	default:
		in->failed = true;
		return 0;
	}
}

/* `base` is the address of the cursor's first byte. */
static u64 read_pointer(const struct eh_frame *frame, struct cursor *in, u8 encoding, u64 base)
{
	u64 here = base + in->offset;

	return read_value(frame, in, encoding) + ((encoding & 0x70) == DW_EH_PE_pcrel ? here : 0);
}

/* A whole CIE or FDE, with the cursor just past its length. Failed at the end of the section. */
static struct cursor read_entry(const struct eh_frame *frame, struct window *window, u64 address)
{
	struct cursor in = window_view(window, address + frame->to_offset, sizeof(u32));
	u64 length = cursor_u32(&in);

	if (!length || length > ENTRY_LIMIT || !effort_spend(window->effort, 1 + length / 8))
		return (struct cursor){ .failed = true };
	in = window_view(window, address + frame->to_offset, sizeof(u32) + length);
	cursor_u32(&in);
	in.failed |= cursor_left(&in) != length;
	return in;
}

static struct cursor rest_of(struct cursor *in)
{
	size_t size = cursor_left(in);

	return (struct cursor){ .bytes = cursor_take(in, size), .size = size, .swap = in->swap };
}

static void read_augmentation(const struct eh_frame *frame, struct cursor *in, const char *letters,
			      struct fde *out)
{
	u64 size = cursor_varint(in), end = in->offset + size;

	for (; *letters; letters++) {
		if (*letters == 'R')
			out->pointer_encoding = cursor_u8(in);
		else if (*letters == 'P')
			read_value(frame, in, cursor_u8(in));
		else if (*letters == 'L')
			cursor_u8(in);
		else if (*letters == 'S')
			out->is_signal_frame = true;
	}
	cursor_seek(in, end);
}

static bool read_cie(struct eh_frame *frame, u64 address, struct fde *out, bool *is_augmented)
{
	struct cursor in = read_entry(frame, &frame->cie_window, address);

	if (cursor_u32(&in) != 0)
		return false;
	u8 version = cursor_u8(&in);
	const char *augmentation = cursor_string(&in);

	if (version >= 4)
		cursor_u16(&in); /* the sizes of an address and of a segment selector */
	out->code_alignment = cursor_varint(&in);
	out->data_alignment = eh_frame_signed(&in);
	out->return_register = version == 1 ? cursor_u8(&in) : cursor_varint(&in);
	*is_augmented = augmentation[0] == 'z';
	if (*is_augmented)
		read_augmentation(frame, &in, augmentation + 1, out);
	else if (augmentation[0])
		return false;
	out->initial_instructions = rest_of(&in);
	return !in.failed;
}

static bool read_fde(struct eh_frame *frame, u64 address, struct fde *out)
{
	struct cursor in = read_entry(frame, &frame->fde_window, address);
	u32 cie_distance = cursor_u32(&in);
	bool is_augmented;

	*out = (struct fde){ 0 };
	if (!cie_distance || !read_cie(frame, address + sizeof(u32) - cie_distance, out, &is_augmented))
		return false;
	out->start = read_pointer(frame, &in, out->pointer_encoding, address);
	out->end = out->start + read_value(frame, &in, out->pointer_encoding);
	if (is_augmented)
		cursor_take(&in, cursor_varint(&in));
	out->instructions = rest_of(&in);
	return !in.failed && out->end > out->start;
}

static struct index_entry index_entry(struct eh_frame *frame, size_t number)
{
	if (frame->own_index.count)
		return frame->own_index.items[number];
	struct cursor in = window_view(&frame->table_window, frame->table_offset + number * TABLE_ENTRY_BYTES,
				       TABLE_ENTRY_BYTES);
	u64 start = frame->header_address + (s32)cursor_u32(&in);

	return (struct index_entry){ start, frame->header_address + (s32)cursor_u32(&in) };
}

static u64 index_start(struct eh_frame *frame, size_t number)
{
	u64 *known = &frame->group_starts[number / GROUP_ENTRIES];

	if (number % GROUP_ENTRIES)
		return index_entry(frame, number).start;
	if (!*known)
		*known = index_entry(frame, number).start;
	return *known;
}

/* Halving steps visit only the first entries of groups until one group is left. */
static size_t last_at_or_before(struct eh_frame *frame, u64 address)
{
	size_t found = 0;

	for (size_t step = round_up_to_power_of_two(frame->count) / 2; step; step /= 2)
		if (found + step < frame->count && index_start(frame, found + step) <= address)
			found += step;
	return found;
}

bool eh_frame_find(struct eh_frame *frame, u64 address, struct fde *out)
{
	size_t first = last_at_or_before(frame, address);

	/* Empty and unreadable entries are passed over, but not a whole ruined table for each address. */
	for (size_t i = first; i < MIN(frame->count, first + GROUP_ENTRIES); i++)
		if (read_fde(frame, index_entry(frame, i).fde, out) && out->end > address)
			return true;
	return false;
}

static bool use_header(struct eh_frame *frame)
{
	const GElf_Phdr *segment = elf_file_segment(frame->file, PT_GNU_EH_FRAME);
	u64 offset;

	if (!segment)
		return false;
	struct cursor in = window_view(&frame->table_window, segment->p_offset, 32);
	u8 version = cursor_u8(&in), section_encoding = cursor_u8(&in);
	u8 count_encoding = cursor_u8(&in), table_encoding = cursor_u8(&in);
	u64 section = read_pointer(frame, &in, section_encoding, segment->p_vaddr);
	u64 count = read_value(frame, &in, count_encoding);

	if (in.failed || version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !count ||
	    count > INDEX_LIMIT || !elf_file_offset_of(frame->file, section, &offset))
		return false;
	frame->to_offset = offset - section;
	frame->count = count;
	frame->header_address = segment->p_vaddr;
	frame->table_offset = segment->p_offset + in.offset;
	return true;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct index_entry *)a)->start, ((const struct index_entry *)b)->start);
}

static bool build_index(struct eh_frame *frame)
{
	const GElf_Shdr *section = elf_file_section(frame->file, ".eh_frame");
	struct fde fde;

	if (!section)
		return false;
	frame->to_offset = section->sh_offset - section->sh_addr;
	for (u64 at = 0; at < section->sh_size && frame->own_index.count < INDEX_LIMIT;) {
		u64 address = section->sh_addr + at;
		struct cursor in = read_entry(frame, &frame->fde_window, address);

		if (in.failed)
			break;
		if (read_fde(frame, address, &fde) && fde.start)
			vec_push(&frame->own_index, (struct index_entry){ fde.start, address });
		at += in.size;
	}
	vec_sort(&frame->own_index, compare_entries);
	frame->count = frame->own_index.count;
	return frame->count;
}

struct eh_frame *eh_frame_open(struct elf_file *file, struct effort *effort)
{
	AUTO(eh_frame_close) struct eh_frame *frame = NEW(struct eh_frame);
	const struct window window = {
		.fd = file->fd, .block = WINDOW_SEARCH, .swap = file->swap, .effort = effort
	};

	frame->file = elf_file_hold(file);
	frame->table_window = frame->fde_window = frame->cie_window = window;
	if (!use_header(frame) && !build_index(frame))
		return NULL;
	frame->group_starts = NEW_ARRAY(u64, frame->count / GROUP_ENTRIES + 1);
	return MOVE(frame);
}

void eh_frame_close(struct eh_frame *frame)
{
	if (!frame)
		return;
	window_free(&frame->table_window);
	window_free(&frame->fde_window);
	window_free(&frame->cie_window);
	vec_free(&frame->own_index);
	free(frame->group_starts);
	elf_file_release(frame->file);
	free(frame);
}

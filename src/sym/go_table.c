#include "sym/go_table.h"

#include "sym/relocations.h"

#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
	FUNCTION_LIMIT = 16 << 20,
	SEARCH_LIMIT = 1 << 30,
	MODULE_TEXT_WORD = 22, /* runtime.moduledata.text */
	PC_TABLE_BYTES = 64 << 10,
};

struct go_table {
	const struct elf_file *file;
	struct window index_window, record_window, name_window, pc_window;
	bool has_wide_entries; /* before 1.18, functions are listed by address, not by offset in the text */
	u8 instruction_size;
	u64 count;
	u64 text;
	u64 names, pc_tables, functions; /* offsets in the file */
};

static u64 word_size(const struct elf_file *file)
{
	return file->is_64_bit ? 8 : 4;
}

/* In a PIE, a linker may leave a pointer's value to its relocation alone. */
static u64 read_pointer(struct go_table *table, u64 offset)
{
	struct cursor in = window_view(&table->index_window, offset, word_size(table->file));
	AUTO_RELOCATIONS struct relocations list = relocations_of(table->file);
	u64 value = cursor_word(&in, table->file->is_64_bit), address;
	struct relocation relocation;

	if (value || !elf_file_address_of(table->file, offset, &address))
		return value;
	while (relocations_next(&list, &relocation))
		if (relocation.address == address)
			return relocation.addend;
	return 0;
}

static bool read_header(struct go_table *table, u64 offset)
{
	const bool wide = table->file->is_64_bit;
	const u64 word = word_size(table->file);
	struct cursor in = window_view(&table->index_window, offset, 8 + 8 * word);
	u32 magic = cursor_u32(&in);

	if ((magic != MAGIC_1_16 && magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&in))
		return false;
	table->has_wide_entries = magic == MAGIC_1_16;
	table->instruction_size = cursor_u8(&in);
	if (cursor_u8(&in) != word)
		return false;
	table->count = cursor_word(&in, wide);
	cursor_take(&in, table->has_wide_entries ? word : 2 * word); /* the number of files; the text */
	table->names = offset + cursor_word(&in, wide);
	cursor_take(&in, 2 * word); /* compilation units; files */
	table->pc_tables = offset + cursor_word(&in, wide);
	table->functions = offset + cursor_word(&in, wide);
	if (in.failed || !table->count || table->count > FUNCTION_LIMIT || table->names <= offset ||
	    table->pc_tables <= table->names || table->functions <= table->pc_tables)
		return false;
	if (table->has_wide_entries)
		return true;

	/* Go's text need not start the section, as C code may come first. From 1.26 only the module says. */
	const GElf_Shdr *module = elf_file_section(table->file, ".go.module");

	table->text = read_pointer(table, module ? module->sh_offset + MODULE_TEXT_WORD * word
						 : offset + 8 + 2 * word);
	return table->text;
}

/* An external linker merges a PIE's table into another section, where only its header marks it. */
static bool find_header(struct go_table *table)
{
	const struct elf_file *file = table->file;
	const GElf_Shdr *section =
		elf_file_section(file, ".gopclntab") ?: elf_file_section(file, ".data.rel.ro.gopclntab");

	if (section)
		return read_header(table, section->sh_offset);
	section = elf_file_section(file, ".data.rel.ro");
	if (!section || !elf_file_section(file, ".go.buildinfo"))
		return false;
	for (u64 at = 0; at < MIN(section->sh_size, (u64)SEARCH_LIMIT); at += word_size(file))
		if (read_header(table, section->sh_offset + at))
			return true;
	return false;
}

/* A function's address, and where its record is. */
static u64 read_index(struct go_table *table, u64 number, u64 *record)
{
	const bool wide = table->has_wide_entries && table->file->is_64_bit;
	const u64 size = wide ? 16 : 8;
	struct cursor in = window_view(&table->index_window, table->functions + number * size, size);
	u64 start = table->text + cursor_word(&in, wide);

	*record = table->functions + cursor_word(&in, wide) + size / 2;
	return start;
}

/* The next function may be far off, beyond C code. A table of stack depths ends where the function does. */
static u64 function_size(struct go_table *table, u32 depths)
{
	struct cursor in = window_view(&table->pc_window, table->pc_tables + depths, PC_TABLE_BYTES);
	u64 size = 0;

	while (depths && (cursor_varint(&in) || !size) && !in.failed)
		size += cursor_varint(&in) * table->instruction_size;
	return size;
}

static void name_function(struct go_table *table, u64 start, u64 record, struct inquiry *inquiry)
{
	struct cursor in = window_view(&table->record_window, record, 16);
	u32 name_offset = cursor_u32(&in);

	cursor_u64(&in); /* the size of its arguments; where it calls deferreturn */
	u64 size = function_size(table, cursor_u32(&in));
	const char *name = window_string(&table->name_window, table->names + name_offset);

	if (in.failed || !name || !name[0])
		return;
	name = inquiry_keep(inquiry, name);
	inquiry_for_each_in(i, inquiry, start, size)
		question_answer(&inquiry->questions.items[i], name, start, size);
}

static void name_functions(struct go_table *table, struct inquiry *inquiry)
{
	u64 record, next_record, start = read_index(table, 0, &record);

	/* The index ends with one more entry, for the end of the text. */
	for (u64 i = 1; i <= table->count; i++) {
		u64 next = read_index(table, i, &next_record);

		if (next < start)
			return;
		if (inquiry_covers(inquiry, inquiry_first(inquiry, start), start, next - start))
			name_function(table, start, record, inquiry);
		start = next;
		record = next_record;
	}
}

void go_table_name(const struct elf_file *file, struct inquiry *inquiry)
{
	const struct window window = { .fd = file->fd, .block = WINDOW_SEARCH, .swap = file->swap };
	struct go_table table = { .file = file,
				  .index_window = window,
				  .record_window = window,
				  .name_window = window,
				  .pc_window = window };

	table.index_window.block = table.pc_window.block = WINDOW_SCAN;
	if (inquiry->questions.count && find_header(&table))
		name_functions(&table, inquiry);
	inquiry_drop_named(inquiry);
	window_free(&table.index_window);
	window_free(&table.record_window);
	window_free(&table.name_window);
	window_free(&table.pc_window);
}

#include "sym/go_table.h"

#include "sym/relocations.h"

#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
	FUNCTION_LIMIT = 16 << 20,
	MODULE_TEXT_WORD = 22, /* runtime.moduledata.text */
	PC_TABLE_BYTES = 16 << 10,
	SKIP_LIMIT = 256, /* functions without a table of depths, in a row */
	FLAG_TOP_FRAME = 1,
	FLAG_WRITES_SP = 2,
};

struct go_table {
	const struct elf_file *file;
	struct effort *effort;
	struct window index_window, record_window, name_window, pc_window;
	bool has_wide_entries; /* before 1.18, functions are listed by address, not by offset in the text */
	bool has_start_lines;
	u8 instruction_size;
	u64 count;
	u64 text;
	struct map relocated_starts;	 /* by number, where the index has zeros */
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
	AUTO_RELOCATIONS struct relocations list = relocations_of(table->file, table->effort);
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
	table->has_start_lines = magic == MAGIC_1_20;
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
	for (u64 at = 0; at < section->sh_size && effort_spend(table->effort, 1); at += word_size(file))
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
	const struct map_entry *relocated = start ? NULL : map_find(&table->relocated_starts, number);

	*record = table->functions + cursor_word(&in, wide) + size / 2;
	return relocated ? relocated->number : start;
}

static void relocate_wide_entries(struct go_table *table)
{
	AUTO_RELOCATIONS struct relocations list = relocations_of(table->file, table->effort);
	struct relocation relocation;
	u64 index, record;

	if (read_index(table, 0, &record) || !elf_file_address_of(table->file, table->functions, &index))
		return;
	while (relocations_next(&list, &relocation))
		if ((relocation.address - index) / 16 < table->count)
			map_insert(&table->relocated_starts, (relocation.address - index) / 16)->number =
				relocation.addend;
}

bool go_depths_next(struct go_depths *depths)
{
	u64 change = cursor_varint(&depths->table);

	if (!change && depths->end)
		return false;
	depths->depth = (s32)((u32)depths->depth + (u32)(-(change & 1) ^ change >> 1));
	depths->end += cursor_varint(&depths->table) * depths->instruction_size;
	return !depths->table.failed;
}

/* The next function may be far off, beyond C code, so its start is no bound. The table of depths is. */
static bool read_function(struct go_table *table, u64 number, struct go_function *out)
{
	u64 record, start = read_index(table, number, &record);
	struct cursor in = window_view(&table->record_window, record, 40);

	*out = (struct go_function){ .start = start, .end = start, .name = cursor_u32(&in) };
	cursor_u64(&in); /* the size of its arguments; where it calls deferreturn */
	u32 depths = cursor_u32(&in);

	cursor_take(&in, table->has_start_lines ? 21 : 17); /* other tables; its unit, first line and kind */
	u8 flags = cursor_u8(&in);

	if (in.failed || !depths)
		return false;
	out->is_outermost = flags & FLAG_TOP_FRAME;
	out->switches_stacks = flags & FLAG_WRITES_SP;
	out->depths = (struct go_depths){ .table = window_view(&table->pc_window, table->pc_tables + depths,
							       PC_TABLE_BYTES),
					  .instruction_size = table->instruction_size,
					  .depth = -1 };
	for (struct go_depths runs = out->depths; go_depths_next(&runs) && effort_spend(table->effort, 1);)
		out->end = start + runs.end;
	return out->end > start;
}

bool go_table_find(struct go_table *table, u64 address, struct go_function *out)
{
	u64 first = 0, record;

	for (u64 step = round_up_to_power_of_two(table->count) / 2; step; step /= 2)
		if (first + step < table->count && read_index(table, first + step, &record) <= address)
			first += step;
	for (u64 i = first; i < MIN(table->count, first + SKIP_LIMIT); i++)
		if (read_function(table, i, out) && out->end > address)
			return true;
	return false;
}

struct go_table *go_table_open(const struct elf_file *file, struct effort *effort)
{
	const struct window window = {
		.fd = file->fd, .block = WINDOW_SEARCH, .swap = file->swap, .effort = effort
	};
	AUTO(go_table_close) struct go_table *table = NEW(struct go_table);

	table->file = file;
	table->effort = effort;
	table->index_window = table->record_window = table->name_window = table->pc_window = window;
	if (!find_header(table))
		return NULL;
	relocate_wide_entries(table);
	return MOVE(table);
}

void go_table_close(struct go_table *table)
{
	if (!table)
		return;
	window_free(&table->index_window);
	window_free(&table->record_window);
	window_free(&table->name_window);
	window_free(&table->pc_window);
	map_free(&table->relocated_starts);
	free(table);
}

void go_table_name(const struct elf_file *file, struct inquiry *inquiry)
{
	AUTO(go_table_close)
	struct go_table *table = inquiry->questions.count ? go_table_open(file, inquiry->effort) : NULL;
	struct go_function function = { 0 };
	const char *name = NULL;

	if (!table)
		return;
	vec_for_each(question, &inquiry->questions) {
		if (question->address >= function.end) {
			if (!go_table_find(table, question->address, &function))
				break;
			name = window_string(&table->name_window, table->names + function.name);
		}
		if (name && name[0] && question->address >= function.start)
			question_answer(question, inquiry_keep(inquiry, name), function.start,
					function.end - function.start);
	}
	inquiry_drop_named(inquiry);
}

#include "sym/code_elf.h"

#include <dwarf.h>

#include "base/text.h"

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

/* For each line, its file, its number in decimal and its text, each with a NUL after it. */
#define TEXTS_SECTION ".source_lines"

enum {
	FILE_LIMIT = 1024,
	DWARF_VERSION = 4,
};

enum section {
	NOTE = 1,
	TEXT,
	EH_FRAME,
	EH_FRAME_HDR,
	SYMTAB,
	STRTAB,
	DEBUG_ABBREV,
	DEBUG_INFO,
	DEBUG_LINE,
	TEXTS,
	SECTION_NAMES,
	SECTION_COUNT,
};

struct note {
	Elf64_Nhdr header;
	char owner[4];
	u64 id[2];
	u32 id_end;
} __attribute__((packed));

struct front {
	Elf64_Ehdr header;
	Elf64_Phdr code, notes;
	struct note note;
};

#define ADD(out, type, value) strbuf_add_bytes(out, &(type){ value }, sizeof(type))

void code_add_line(struct code *code, u32 offset, const char *file, u32 line)
{
	size_t number = 0;

	while (number < code->files.count && strcmp(code->files.items[number], file) != 0)
		number++;
	if (!file[0] || number == FILE_LIMIT || (code->lines.count && offset < vec_last(&code->lines).offset))
		return;
	if (number == code->files.count)
		vec_push(&code->files, mem_string(file));
	vec_push(&code->lines, (struct code_line){ .offset = offset, .line = line, .file = number });
}

void code_add_text(struct code *code, const char *file, u32 line, const char *text)
{
	strbuf_format(&code->texts, "%s%c%u%c%s%c", file, 0, line, 0, text, 0);
}

bool code_is_named(const struct code *code, const char *name)
{
	return text_equal(code->name, name) || (code->alias && text_equal(code->alias, name));
}

void code_free(struct code *code)
{
	strbuf_free(&code->texts);
	free(MOVE(code->name));
	free(MOVE(code->alias));
	strbuf_free(&code->bytes);
	strbuf_free(&code->eh_frame);
	strbuf_free(&code->eh_frame_hdr);
	vec_free(&code->lines);
	strvec_free(&code->files);
}

static void add_string(struct strbuf *out, const char *text)
{
	strbuf_add_bytes(out, text, strlen(text) + 1);
}

/* An opcode and its operand in signed LEB128, which for a positive number is valid unsigned LEB128 too. */
static void add_operation(struct strbuf *out, u8 opcode, s64 operand)
{
	ADD(out, u8, opcode);
	for (; operand < -64 || operand > 63; operand >>= 7)
		ADD(out, u8, (operand & 0x7f) | 0x80);
	ADD(out, u8, operand & 0x7f);
}

/* Fills in the 32-bit length that was left open at `at`. */
static void close_length(struct strbuf *out, size_t at)
{
	u32 length = out->length - at - sizeof(length);

	memcpy(out->text + at, &length, sizeof(length));
}

static void write_nothing(const struct code *code, struct strbuf *out)
{
}

static void write_text(const struct code *code, struct strbuf *out)
{
	strbuf_add_bytes(out, code->bytes.text, code->bytes.length);
}

static void write_rules(const struct code *code, struct strbuf *out)
{
	strbuf_add_bytes(out, code->eh_frame.text, code->eh_frame.length);
}

static void write_rule_index(const struct code *code, struct strbuf *out)
{
	strbuf_add_bytes(out, code->eh_frame_hdr.text, code->eh_frame_hdr.length);
}

static void write_symbols(const struct code *code, struct strbuf *out)
{
	const Elf64_Sym symbols[2] = { [1] = { .st_name = 1,
					       .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
					       .st_shndx = TEXT,
					       .st_value = CODE_ELF_START,
					       .st_size = code->bytes.length } };

	strbuf_add_bytes(out, symbols, sizeof(symbols));
}

static void write_strings(const struct code *code, struct strbuf *out)
{
	add_string(out, "");
	add_string(out, code->name);
}

static void write_abbreviations(const struct code *code, struct strbuf *out)
{
	// clang-format off
	static const u8 table[] = {
		1, DW_TAG_compile_unit, DW_CHILDREN_yes, DW_AT_stmt_list, DW_FORM_sec_offset,
		DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data8, 0, 0,
		2, DW_TAG_subprogram, DW_CHILDREN_no, DW_AT_name, DW_FORM_string,
		DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data8, 0, 0,
		0,
	};
	// clang-format on

	strbuf_add_bytes(out, table, sizeof(table));
}

static void write_unit(const struct code *code, struct strbuf *out)
{
	const u64 range[] = { CODE_ELF_START, code->bytes.length };
	size_t start = out->length;

	ADD(out, u32, 0);
	ADD(out, u16, DWARF_VERSION);
	ADD(out, u32, 0); /* where its abbreviations are */
	ADD(out, u8, sizeof(u64));
	ADD(out, u8, 1);
	ADD(out, u32, 0); /* where its lines are */
	strbuf_add_bytes(out, range, sizeof(range));
	ADD(out, u8, 2);
	add_string(out, code->name);
	strbuf_add_bytes(out, range, sizeof(range));
	ADD(out, u8, 0);
	close_length(out, start);
}

static void write_line_header(const struct code *code, struct strbuf *out)
{
	/* Instruction length, operations, is_stmt, line base and range; the standard opcodes; no folders. */
	static const u8 fixed[] = { 1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0 };
	size_t start = out->length;

	ADD(out, u32, 0);
	strbuf_add_bytes(out, fixed, sizeof(fixed));
	vec_for_each(file, &code->files) {
		add_string(out, *file);
		strbuf_repeat(out, 0, 3); /* its folder, time and size */
	}
	ADD(out, u8, 0);
	close_length(out, start);
}

static void write_lines(const struct code *code, struct strbuf *out)
{
	static const u8 set_address[] = { 0, 9, DW_LNE_set_address }, end[] = { 0, 1, DW_LNE_end_sequence };
	struct code_line last = { .line = 1 };
	size_t start = out->length;

	ADD(out, u32, 0);
	ADD(out, u16, DWARF_VERSION);
	write_line_header(code, out);
	strbuf_add_bytes(out, set_address, sizeof(set_address));
	ADD(out, u64, CODE_ELF_START);
	vec_for_each(line, &code->lines) {
		if (line->offset >= code->bytes.length)
			break;
		add_operation(out, DW_LNS_set_file, line->file + 1);
		add_operation(out, DW_LNS_advance_pc, line->offset - last.offset);
		add_operation(out, DW_LNS_advance_line, (s64)line->line - last.line);
		ADD(out, u8, DW_LNS_copy);
		last = *line;
	}
	add_operation(out, DW_LNS_advance_pc, (s64)code->bytes.length - last.offset);
	strbuf_add_bytes(out, end, sizeof(end));
	close_length(out, start);
}

static void write_texts(const struct code *code, struct strbuf *out)
{
	strbuf_add_bytes(out, code->texts.text, code->texts.length);
}

static void write_section_names(const struct code *code, struct strbuf *out);

static const struct section_kind {
	const char *name;
	void (*write)(const struct code *code, struct strbuf *out);
	Elf64_Shdr header;
} sections[SECTION_COUNT] = {
	{ "", write_nothing, { 0 } },
	[NOTE] = { ".note.gnu.build-id",
		   write_nothing,
		   { .sh_type = SHT_NOTE,
		     .sh_offset = offsetof(struct front, note),
		     .sh_size = sizeof(struct note),
		     .sh_addralign = 4 } },
	[TEXT] = { ".text", write_text, { .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR } },
	[EH_FRAME] = { ".eh_frame", write_rules, { .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC } },
	[EH_FRAME_HDR] = { ".eh_frame_hdr",
			   write_rule_index,
			   { .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC } },
	[SYMTAB] = { ".symtab",
		     write_symbols,
		     { .sh_type = SHT_SYMTAB,
		       .sh_link = STRTAB,
		       .sh_info = 1,
		       .sh_entsize = sizeof(Elf64_Sym) } },
	[STRTAB] = { ".strtab", write_strings, { .sh_type = SHT_STRTAB } },
	[DEBUG_ABBREV] = { ".debug_abbrev", write_abbreviations, { .sh_type = SHT_PROGBITS } },
	[DEBUG_INFO] = { ".debug_info", write_unit, { .sh_type = SHT_PROGBITS } },
	[DEBUG_LINE] = { ".debug_line", write_lines, { .sh_type = SHT_PROGBITS } },
	[TEXTS] = { TEXTS_SECTION, write_texts, { .sh_type = SHT_PROGBITS } },
	[SECTION_NAMES] = { ".shstrtab", write_section_names, { .sh_type = SHT_STRTAB } },
};

static void write_section_names(const struct code *code, struct strbuf *out)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		add_string(out, sections[i].name);
}

/* Gives the offset of their headers. */
static u64 write_sections(const struct code *code, struct strbuf *out)
{
	Elf64_Shdr headers[SECTION_COUNT];
	u32 name = 0;

	for (size_t i = 0; i < SECTION_COUNT; i++) {
		size_t start = out->length;

		sections[i].write(code, out);
		headers[i] = sections[i].header;
		headers[i].sh_name = name;
		name += strlen(sections[i].name) + 1;
		if (i > NOTE) {
			headers[i].sh_offset = start;
			headers[i].sh_addr = headers[i].sh_flags & SHF_ALLOC ? start : 0;
			headers[i].sh_size = out->length - start;
			if (!headers[i].sh_size)
				headers[i] = (Elf64_Shdr){ .sh_type = SHT_NULL };
		}
		if (i != EH_FRAME) /* its index counts on following at once */
			strbuf_repeat(out, 0, (long)(-out->length % 8));
	}
	strbuf_add_bytes(out, headers, sizeof(headers));
	return out->length - sizeof(headers);
}

struct build_id code_elf_write(const struct code *code, struct strbuf *out)
{
	strbuf_repeat(out, 0, CODE_ELF_START);
	u64 section_headers = write_sections(code, out), size = code->bytes.length;
	u64 rules = code->eh_frame.length + code->eh_frame_hdr.length;
	u64 loaded = rules ? roundup(size, 8) + rules : size;
	const struct front front = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
					 EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = OWN_MACHINE,
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct front, code),
			    .e_shoff = section_headers,
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 2,
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = SECTION_COUNT,
			    .e_shstrndx = SECTION_NAMES },
		.code = { .p_type = PT_LOAD,
			  .p_flags = PF_R | PF_X,
			  .p_offset = CODE_ELF_START,
			  .p_vaddr = CODE_ELF_START,
			  .p_filesz = loaded,
			  .p_memsz = loaded },
		.notes = { .p_type = PT_NOTE,
			   .p_flags = PF_R,
			   .p_offset = offsetof(struct front, note),
			   .p_filesz = sizeof(struct note),
			   .p_align = 4 },
		.note = { .header = { .n_namesz = 4, .n_descsz = BUILD_ID_LIMIT, .n_type = NT_GNU_BUILD_ID },
			  .owner = "GNU",
			  .id = { hash_bytes(out->text, out->length) | 1,
				  hash_bytes(code->name, strlen(code->name)) },
			  .id_end = size },
	};

	memcpy(out->text, &front, offsetof(struct front, note) + sizeof(front.note));
	return build_id_in_notes(&front.note, sizeof(front.note), 4, false);
}

void code_elf_store(const struct strbuf *image, struct cache *cache)
{
	AUTO(elf_file_release) struct elf_file *file = elf_file_from_memory(image->text, image->length);

	if (file)
		cache_store(cache, &file->id, "elf", file);
}

void code_elf_refer(struct place *place, const struct build_id *id)
{
	place->object_id = *id;
	place->object_offset = CODE_ELF_START + (place->offset - place->start);
}

static u64 line_key(const char *file, u64 line)
{
	return hash_bytes(file, strlen(file)) + line;
}

void code_texts_read(const struct elf_file *file, struct code_texts *out)
{
	const GElf_Shdr *section = elf_file_section(file, TEXTS_SECTION);
	char *next = out->bytes = section ? elf_file_copy(file, section->sh_offset, section->sh_size) : NULL;

	while (next) {
		char *fields[3];

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++, next += strlen(next) + 1) {
			if (next >= out->bytes + section->sh_size)
				return;
			fields[i] = next;
		}
		map_put(&out->by_line, line_key(fields[0], strtoull(fields[1], NULL, 10)), fields[2]);
	}
}

const char *code_texts_find(const struct code_texts *texts, const char *file, u32 line)
{
	return map_get(&texts->by_line, line_key(file, line));
}

void code_texts_free(struct code_texts *texts)
{
	free(MOVE(texts->bytes));
	map_free(&texts->by_line);
}

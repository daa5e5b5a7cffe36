#include "sym/symtab.h"

#include "base/text.h"

enum {
	STEPS_A_SYMBOL = 2,
	STRETCHES_A_QUESTION = 4,
	/* Aliases and folded functions can pile up on one address; past this many the first ones serve. */
	CANDIDATE_LIMIT = 1 << 20,
};

struct symbol {
	u64 start, size;
	u32 name; /* its offset among the strings */
	u16 section;
	u8 type, binding;
};

typedef VEC(struct symbol) symbols;

static u64 symbol_bytes(const struct elf_file *file)
{
	return file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static bool find_by_section(const struct elf_file *file, u32 type, struct symtab *out)
{
	vec_for_each(section, &file->sections) {
		const GElf_Shdr *header = &section->header;

		if (header->sh_type != type || header->sh_link >= file->sections.count)
			continue;
		out->offset = header->sh_offset;
		out->count = header->sh_size / symbol_bytes(file);
		out->strings_offset = file->sections.items[header->sh_link].header.sh_offset;
		return true;
	}
	return false;
}

/* Without section headers the size is not stated: the table ends where the next one that is listed begins. */
static bool find_by_segment(const struct elf_file *file, struct symtab *out)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	AUTO_WINDOW struct window window = { .fd = file->fd, .block = WINDOW_SEARCH, .swap = file->swap };
	AUTO_MAP struct map tags = { 0 };
	static const u64 neighbours[] = { DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_VERNEED, DT_VERDEF };
	u64 end = UINT64_MAX;

	if (!segment)
		return false;
	for (struct cursor in = window_view(&window, segment->p_offset, segment->p_filesz);
	     cursor_left(&in);) {
		u64 tag = cursor_word(&in, file->is_64_bit);

		map_insert(&tags, tag)->number = cursor_word(&in, file->is_64_bit);
	}
	u64 start = map_insert(&tags, DT_SYMTAB)->number;

	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
		u64 address = map_insert(&tags, neighbours[i])->number;

		if (address > start)
			end = MIN(end, address);
	}
	out->count = MIN(end - start, (u64)file->status.st_size) / symbol_bytes(file);
	return start && end != UINT64_MAX && elf_file_offset_of(file, start, &out->offset) &&
	       elf_file_offset_of(file, map_insert(&tags, DT_STRTAB)->number, &out->strings_offset);
}

bool symtab_find(const struct elf_file *file, u32 type, struct symtab *out)
{
	*out = (struct symtab){ .file = file, .is_whole = type == SHT_SYMTAB };
	return file->sections.count ? find_by_section(file, type, out)
				    : type == SHT_DYNSYM && find_by_segment(file, out);
}

static inline __attribute__((always_inline)) bool
read_symbol(const struct symtab *table, struct window *window, u64 index, struct symbol *out)
{
	const u64 size = symbol_bytes(table->file);
	struct cursor in = window_view(window, table->offset + index * size, size);

	in.swap = table->file->swap;
	out->name = cursor_u32(&in);
	if (!table->file->is_64_bit) {
		out->start = cursor_u32(&in);
		out->size = cursor_u32(&in);
	}
	u8 info = cursor_u8(&in);

	cursor_u8(&in); /* visibility */
	out->section = cursor_u16(&in);
	if (table->file->is_64_bit) {
		out->start = cursor_u64(&in);
		out->size = cursor_u64(&in);
	}
	out->type = GELF_ST_TYPE(info);
	out->binding = GELF_ST_BIND(info);
	out->start += table->shift;
	if (table->file->header.e_machine == EM_ARM)
		out->start &= ~1ULL; /* the mark of Thumb code */
	return !in.failed;
}

static const GElf_Shdr *code_section(const struct symtab *table, const struct symbol *symbol)
{
	const struct elf_file *file = table->file;

	if (symbol->section >= file->sections.count)
		return NULL;
	const GElf_Shdr *section = &file->sections.items[symbol->section].header;

	return section->sh_flags & SHF_EXECINSTR ? section : NULL;
}

/* Assembly often leaves its functions without a type. */
static bool is_code(const struct symtab *table, const struct symbol *symbol)
{
	if (symbol->section == SHN_UNDEF || !symbol->name)
		return false;
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
	       (symbol->type == STT_NOTYPE && code_section(table, symbol));
}

/* Cuts the span of the questions into equal stretches, so that most symbols need no search. */
struct stretches {
	u64 start;
	int shift;
	size_t count;
	u32 *first; /* of each, and of one more: the first question in or after it */
};

static struct stretches stretches_of(const struct inquiry *inquiry)
{
	const struct question *questions = inquiry->questions.items;
	size_t count = inquiry->questions.count;
	u64 span = questions[count - 1].address - questions[0].address;
	struct stretches out = { .start = questions[0].address };

	while (span >> out.shift >= STRETCHES_A_QUESTION * count)
		out.shift++;
	out.count = (span >> out.shift) + 1;
	out.first = NEW_ARRAY(u32, out.count + 1);
	for (size_t stretch = 0, at = 0; stretch <= out.count; stretch++) {
		while (at < count && (questions[at].address - out.start) >> out.shift < stretch)
			at++;
		out.first[stretch] = at;
	}
	return out;
}

/* As inquiry_first(). */
static size_t first_question(const struct stretches *stretches, const struct inquiry *inquiry, u64 address)
{
	u64 stretch = (address - stretches->start) >> stretches->shift;

	if (address < stretches->start || stretch >= stretches->count)
		return address < stretches->start ? 0 : inquiry->questions.count;
	const u32 *first = &stretches->first[stretch];
	const struct inquiry within = { .questions = { inquiry->questions.items + first[0],
						       first[1] - first[0] } };

	return first[0] + inquiry_first(&within, address);
}

/*
 * The one pass. It finds the symbols that cover a question, and for each question the start of the nearest
 * symbol before it, which is the only one that may claim it without a size.
 */
static void scan(const struct symtab *table, const struct inquiry *inquiry, symbols *sized, symbols *unsized,
		 u64 *nearest)
{
	AUTO_WINDOW struct window window = { .fd = table->file->fd, .block = WINDOW_SCAN };
	const struct stretches stretches = stretches_of(inquiry);
	struct symbol symbol = { 0 };

	for (u64 i = 0; i < table->count && read_symbol(table, &window, i, &symbol); i++) {
		if (!is_code(table, &symbol))
			continue;
		size_t first = first_question(&stretches, inquiry, symbol.start);

		if (first == inquiry->questions.count || sized->count + unsized->count >= CANDIDATE_LIMIT)
			continue;
		if (inquiry_covers(inquiry, first, symbol.start, symbol.size))
			vec_push(sized, symbol);
		else if (!symbol.size && symbol.start >= nearest[first])
			vec_push(unsized, symbol);
		nearest[first] = MAX(nearest[first], symbol.start);
	}
	free(stretches.first);
	for (size_t i = 1; i < inquiry->questions.count; i++)
		nearest[i] = MAX(nearest[i], nearest[i - 1]);
}

/* How far a symbol without a size may be taken to reach, other symbols aside. */
static u64 likely_size(const struct symtab *table, struct eh_frame *frames, const struct symbol *symbol)
{
	const GElf_Shdr *section = code_section(table, symbol);
	struct fde fde;
	bool has_fde = frames && eh_frame_find(frames, symbol->start, &fde);

	if (has_fde && (fde.start == symbol->start || (fde.start < symbol->start && table->is_whole)))
		return fde.end - symbol->start;
	if (!table->is_whole || !section)
		return 0;
	u64 end = section->sh_addr + table->shift + section->sh_size;

	if (has_fde)
		end = MIN(end, fde.start);
	return end > symbol->start ? end - symbol->start : 0;
}

static int compare_names(const void *a, const void *b)
{
	return COMPARE(((const struct symbol *)a)->name, ((const struct symbol *)b)->name);
}

/* Marks in the code ($x on Arm, .L labels, the bounds of Go's text) are not functions. */
static bool is_marker(const char *name)
{
	return !name[0] || (name[0] == '$' && (!name[1] || !name[2] || name[2] == '.')) ||
	       text_after(name, ".L") || text_equal(name, "runtime.text") ||
	       text_equal(name, "runtime.etext");
}

/* Of the symbols that cover a question, the one that starts last wins. `nearest` is for unsized symbols. */
static void answer(const struct symtab *table, symbols *candidates, const u64 *nearest,
		   struct inquiry *inquiry)
{
	AUTO_WINDOW struct window window = { .fd = table->file->fd,
					     .block = WINDOW_SEARCH,
					     .effort = inquiry->effort };
	AUTO_FREE const struct symbol **chosen = NEW_ARRAY(const struct symbol *, inquiry->questions.count);

	vec_sort(candidates, compare_names);
	vec_for_each(symbol, candidates) {
		const char *name = window_string(&window, table->strings_offset + symbol->name), *kept = NULL;

		if (!name || is_marker(name))
			continue;
		u64 steps = 1 + strlen(name) / EFFORT_BYTES_A_STEP;

		inquiry_for_each_in(i, inquiry, symbol->start, symbol->size) {
			const struct question *question = &inquiry->questions.items[i];
			const struct symbol *rival = chosen[i];

			if ((nearest && nearest[i] != symbol->start) || !effort_spend(inquiry->effort, steps))
				break;
			if (!rival && question->place->name)
				continue;
			if (rival && rival->start == symbol->start)
				effort_spend(inquiry->effort,
					     strlen(question->place->name) / EFFORT_BYTES_A_STEP);
			if (rival && (rival->start > symbol->start ||
				      (rival->start == symbol->start &&
				       !alias_is_better(name, symbol->binding, question->place->name,
							rival->binding))))
				continue;
			chosen[i] = symbol;
			kept = kept ?: inquiry_keep(inquiry, name);
			question_answer(question, kept, symbol->start, symbol->size);
		}
	}
}

void symtab_name(const struct symtab *table, struct eh_frame *frames, struct inquiry *inquiry)
{
	AUTO_VEC symbols sized = { 0 }, unsized = { 0 };
	size_t kept = 0;

	if (!inquiry->questions.count || !effort_spend(inquiry->effort, table->count * STEPS_A_SYMBOL))
		return;
	AUTO_FREE u64 *nearest = NEW_ARRAY(u64, inquiry->questions.count);

	scan(table, inquiry, &sized, &unsized, nearest);
	answer(table, &sized, NULL, inquiry);
	vec_for_each(symbol, &unsized) {
		if (nearest[inquiry_first(inquiry, symbol->start)] != symbol->start)
			continue;
		symbol->size = likely_size(table, frames, symbol);
		unsized.items[kept++] = *symbol;
	}
	unsized.count = kept;
	answer(table, &unsized, nearest, inquiry);
	inquiry_drop_named(inquiry);
}

const char *symtab_name_of(const struct symtab *table, u64 index, struct window *window)
{
	struct symbol symbol = { 0 };

	if (index >= table->count || !read_symbol(table, window, index, &symbol) || !symbol.name)
		return NULL;
	return window_string(window, table->strings_offset + symbol.name);
}

void symtab_list_variables(const struct symtab *table, struct intern *names, struct effort *effort,
			   symtab_variables *out)
{
	AUTO_WINDOW struct window window = { .fd = table->file->fd, .block = WINDOW_SCAN };
	AUTO_WINDOW struct window strings = { .fd = table->file->fd,
					      .block = WINDOW_SEARCH,
					      .effort = effort };
	struct symbol symbol = { 0 };

	if (!effort_spend(effort, table->count * STEPS_A_SYMBOL))
		return;
	for (u64 i = 0; i < table->count && read_symbol(table, &window, i, &symbol); i++) {
		if (symbol.type != STT_OBJECT || symbol.section == SHN_UNDEF || !symbol.size)
			continue;
		const char *name = window_string(&strings, table->strings_offset + symbol.name);

		if (name && *name)
			vec_push(out, (struct symtab_variable){ symbol.start, symbol.size,
								effort_keep(effort, names, name) });
	}
}

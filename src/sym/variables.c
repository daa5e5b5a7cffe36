#include "sym/variables.h"

#include "sym/debug_file.h"
#include "sym/dso_private.h"
#include "sym/symtab.h"

struct table {
	VEC(GElf_Phdr) segments;
	symtab_variables list; /* by start */
	struct intern names;
	struct effort effort;
};

static int compare_starts(const void *a, const void *b)
{
	const struct symtab_variable *left = a, *right = b;

	return COMPARE(left->start, right->start) ?: COMPARE(left->size, right->size) ?: strcmp(right->name, left->name);
}

static bool read_names(struct table *table, const struct elf_file *holder, const struct elf_file *file,
		       u32 type)
{
	struct symtab symbols;

	if (!holder || !symtab_find(holder, type, &symbols))
		return false;
	symbols.shift = debug_file_shift(holder, file);
	symtab_list_variables(&symbols, &table->names, &table->effort, &table->list);
	return true;
}

static struct table *read_table(struct dso *dso)
{
	AUTO(elf_file_release) struct elf_file *file = dso_fetch_elf(dso);
	struct table *table = NEW(struct table);

	if (!file)
		return table;
	table->effort = effort_for(0);
	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD)
			vec_push(&table->segments, *segment);
	if (!read_names(table, file, file, SHT_SYMTAB)) {
		AUTO(elf_file_release) struct elf_file *debug = dso_debug_file(dso, file, ".symtab");

		if (!read_names(table, debug, file, SHT_SYMTAB))
			read_names(table, file, file, SHT_DYNSYM);
	}
	if (effort_has_run_out(&table->effort)) {
		dso_note_effort(dso, "its variables have no names");
		table->list.count = 0;
	}
	vec_sort(&table->list, compare_starts);
	return table;
}

/* Turns an address in the process into the linker's. */
static bool to_file_address(const struct table *table, const struct code_mapping *code, u64 *address)
{
	const GElf_Phdr *text = NULL;

	vec_for_each(segment, &table->segments)
		if (segment->p_flags & PF_X && segment->p_offset < code->offset + code->end - code->start &&
		    code->offset < segment->p_offset + segment->p_filesz)
			text = segment;
	if (!text)
		return false;
	*address += text->p_vaddr - text->p_offset + code->offset - code->start;
	vec_for_each(segment, &table->segments)
		if (*address - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

bool variables_find(struct variables *variables, const struct code_mapping *code, u64 address,
		    struct variable *out)
{
	struct map_entry *entry = map_insert(&variables->by_dso, dso_number(code->dso));
	const struct table *table = entry->pointer = entry->pointer ?: read_table(code->dso);

	if (!to_file_address(table, code, &address))
		return false;
	size_t count = vec_count_up_to(&table->list, start, address);
	const struct symtab_variable *last = count ? &table->list.items[count - 1] : NULL;

	*out = last && address - last->start < last->size
		       ? (struct variable){ last->name, address - last->start }
		       : (struct variable){ 0 };
	return true;
}

void variables_free(struct variables *variables)
{
	map_for_each(entry, &variables->by_dso) {
		struct table *table = entry->pointer;

		vec_free(&table->segments);
		vec_free(&table->list);
		intern_free(&table->names);
		free(table);
	}
	map_free(&variables->by_dso);
}

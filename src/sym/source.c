#include "sym/source.h"

#include <dwarf.h>

#include "base/text.h"
#include "sym/debug_file.h"
#include "sym/dso_private.h"
#include "sym/dwarf_file.h"

enum {
	NESTING_LIMIT = 256
};

/* libdw's own searches need .debug_aranges, which clang omits, and walk a whole unit for each address. */
struct span {
	u64 start, end;
	Dwarf_Die die;
};

typedef VEC(struct span) spans;

struct source {
	struct elf_file *code; /* NULL for the kernel, whose offsets count from its text */
	u64 shift;	       /* taken from an address in `code`, gives DWARF's */
	struct dwarf_file main, shared;
	spans units;
	struct map functions; /* a unit's DIE to its spans, made on first use */
};

/* Linkers point the ranges of code that they discard at address 0 or 1. */
static void add_spans(spans *out, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && end > start)
			vec_push(out, (struct span){ .start = start, .end = end, .die = *die });
}

static int compare_spans(const void *a, const void *b)
{
	const struct span *first = a, *second = b;

	/* Of the units that each claim one merged function, the first supplied the code. */
	return COMPARE(first->start, second->start) ?: COMPARE(second->die.addr, first->die.addr);
}

static struct span *span_at(const spans *sorted, u64 address)
{
	size_t count = vec_count_up_to(sorted, start, address);

	return count && address < sorted->items[count - 1].end ? &sorted->items[count - 1] : NULL;
}

static bool open_kernel(struct source *source, struct dso *dso)
{
	if (!dwarf_file_open(&source->main, dso_vmlinux(dso, ".debug_info"), dso->path))
		return false;
	vec_for_each(section, &source->main.file->sections)
		if (text_equal(section->name, ".text"))
			source->shift = -section->header.sh_addr;
	return true;
}

static bool open_file(struct source *source, struct dso *dso)
{
	struct elf_file *code = source->code = dso_fetch_elf(dso);

	if (!code)
		return false;
	bool has_dwarf = elf_file_section(code, ".debug_info") || elf_file_section(code, ".zdebug_info");

	if (!dwarf_file_open(&source->main,
			     has_dwarf ? elf_file_hold(code) : dso_debug_file(dso, code, ".debug_info"),
			     dso->path))
		return false;
	source->shift = debug_file_shift(source->main.file, code);
	return true;
}

/* dwz moves what several files share into one more. */
static void open_shared(struct source *source, struct dso *dso)
{
	struct build_id id;
	AUTO_FREE char *path = dwarf_file_shared_path(&source->main, &id);

	if (!path)
		return;
	AUTO(dso_release) struct dso *shared = dsos_find(dso->dsos, path, &id);

	if (dwarf_file_open(&source->shared, dso_elf(shared) ?: dso_debug_file(shared, NULL, ".debug_str"),
			    path))
		dwarf_setalt(source->main.dwarf, source->shared.dwarf);
}

struct source *source_open(struct dso *dso)
{
	AUTO(source_close) struct source *source = NEW(struct source);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!(text_equal(dso->path, KERNEL_OBJECT) ? open_kernel : open_file)(source, dso))
		return NULL;
	open_shared(source, dso);
	while (!dwarf_get_units(source->main.dwarf, unit, &unit, NULL, NULL, &die, NULL))
		add_spans(&source->units, &die);
	vec_sort(&source->units, compare_spans);
	return MOVE(source);
}

void source_close(struct source *source)
{
	if (!source)
		return;
	map_for_each(entry, &source->functions) {
		vec_free((spans *)entry->pointer);
		free(entry->pointer);
	}
	map_free(&source->functions);
	vec_free(&source->units);
	dwarf_file_close(&source->main);
	dwarf_file_close(&source->shared);
	elf_file_release(source->code);
	free(source);
}

static const char *keep(struct intern *strings, const char *text)
{
	return text ? intern_text(strings, intern_string(strings, text)) : NULL;
}

static const char *text_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *whole_path(Dwarf_Die *unit, const char *path, struct intern *strings)
{
	const char *folder = path && path[0] != '/' ? text_attribute(unit, DW_AT_comp_dir) : NULL;

	/* libdw has already put the folder before the files that are directly in it. */
	if (!folder || (folder[0] != '/' && text_after(path, folder)))
		return keep(strings, path);
	AUTO_FREE char *whole = mem_format("%s/%s", folder, path);

	return keep(strings, whole);
}

static Dwarf_Die *unit_at(const struct source *source, u64 offset, u64 *address)
{
	*address = offset;
	if (source->code && !elf_file_address_of(source->code, offset, address))
		return NULL;
	*address -= source->shift;
	struct span *span = span_at(&source->units, *address);

	return span ? &span->die : NULL;
}

static bool line_at(Dwarf_Die *unit, u64 address, struct intern *strings, struct source_frame *out)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	int number = 0;

	if (!line)
		return false;
	dwarf_lineno(line, &number);
	*out = (struct source_frame){ .file = whole_path(unit, dwarf_linesrc(line, NULL, NULL), strings),
				      .line = number };
	return true;
}

bool source_line(struct source *source, u64 offset, struct intern *strings, struct source_frame *out)
{
	u64 address;
	Dwarf_Die *unit = unit_at(source, offset, &address);

	return unit && line_at(unit, address, strings, out);
}

/* Functions are defined in namespaces, in types and in other functions. */
static void collect_functions(Dwarf_Die *parent, int depth, spans *out)
{
	Dwarf_Die child;

	if (depth == NESTING_LIMIT || dwarf_child(parent, &child))
		return;
	do {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram)
			add_spans(out, &child);
		if (tag != DW_TAG_inlined_subroutine)
			collect_functions(&child, depth + 1, out);
	} while (!dwarf_siblingof(&child, &child));
}

static const spans *functions_of(struct source *source, Dwarf_Die *unit)
{
	struct map_entry *entry = map_insert(&source->functions, (uintptr_t)unit->addr);
	Dwarf_Die split;

	if (!entry->pointer) {
		spans *functions = entry->pointer = NEW(spans);

		collect_functions(dwarf_file_split_unit(&source->main, unit, &split) ? &split : unit, 0,
				  functions);
		vec_sort(functions, compare_spans);
	}
	return entry->pointer;
}

/* Moves `scope` to its child that holds the address. */
static bool descend(Dwarf_Die *scope, u64 address)
{
	Dwarf_Die child;

	if (dwarf_child(scope, &child))
		return false;
	do {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	} while (!dwarf_siblingof(&child, &child));
	return false;
}

static const char *function_name(Dwarf_Die *die, struct intern *strings)
{
	const char *mangled =
		text_attribute(die, DW_AT_linkage_name) ?: text_attribute(die, DW_AT_MIPS_linkage_name);

	return keep(strings, mangled ?: text_attribute(die, DW_AT_name));
}

static void note_call_site(Dwarf_Die *unit, Dwarf_Die *inlined, struct intern *strings,
			   struct source_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		caller->file = whole_path(unit, dwarf_filesrc(files, file, NULL, NULL), strings);
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line))
		caller->line = line;
}

static void reverse(source_frames *frames)
{
	for (size_t i = 0, j = frames->count - 1; i < j; i++, j--) {
		struct source_frame outer = frames->items[i];

		frames->items[i] = frames->items[j];
		frames->items[j] = outer;
	}
}

void source_lookup(struct source *source, u64 offset, struct intern *strings, source_frames *out)
{
	struct source_frame innermost = { 0 };
	u64 address;
	Dwarf_Die *unit = unit_at(source, offset, &address);

	out->count = 0;
	if (!unit)
		return;
	const struct span *function = span_at(functions_of(source, unit), address);
	bool has_line = line_at(unit, address, strings, &innermost);

	if (!function) {
		if (has_line)
			vec_push(out, innermost);
		return;
	}
	Dwarf_Die scope = function->die;

	vec_push(out, (struct source_frame){ .function = function_name(&scope, strings) });
	for (int depth = 0; depth < NESTING_LIMIT && descend(&scope, address); depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		note_call_site(unit, &scope, strings, &vec_last(out));
		vec_push(out, (struct source_frame){ .function = function_name(&scope, strings) });
	}
	innermost.function = vec_last(out).function;
	vec_last(out) = innermost;
	reverse(out);
}

#include "sym/dwarf_file.h"

#include <dwarf.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "sym/elf_inflate.h"
#include "sym/window.h"

#define SHARED_LINK ".gnu_debugaltlink"

/* libdw reads each section that it knows, whole, and would follow the link to the shared file by itself. */
static bool is_for_libdw(const char *name)
{
	static const char *const used[] = { "info",	   "abbrev", "line",   "line_str", "str",
					    "str_offsets", "addr",   "ranges", "rnglists" };
	const char *kind = text_after(name, ".debug_") ?: text_after(name, ".zdebug_");

	for (size_t i = 0; kind && i < ARRAY_SIZE(used); i++)
		if (text_equal(kind, used[i]))
			return true;
	return false;
}

/* Only libelf's copy of the headers changes. */
static void prepare_sections(struct dwarf_file *file)
{
	GElf_Shdr header;

	for (size_t i = 0; i < file->file->sections.count; i++) {
		const char *name = file->file->sections.items[i].name;
		Elf_Scn *section = elf_getscn(file->elf, i);

		if (is_for_libdw(name)) {
			vec_push(&file->inflated, elf_inflate(file->elf, section));
		} else if (strstr(name, "debug") && gelf_getshdr(section, &header)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

/* libdw 0.188 reads a last string that has no end, and lets an indexed one start just past its table. */
static void end_at_last_string(Elf_Data *table, bool is_indexed)
{
	const char *end = memrchr(table->d_buf, '\0', table->d_size);

	table->d_size = end ? end - (char *)table->d_buf + !is_indexed : 0;
	if (!end)
		table->d_buf = (char *)"";
}

static void bound_strings(Elf *elf)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name =
			gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
		bool holds_strings =
			name && (text_ends_with(name, "_str") || text_ends_with(name, "_str.dwo"));
		Elf_Data *table = holds_strings && strstr(name, "debug") ? elf_getdata(section, NULL) : NULL;

		if (table && table->d_buf)
			end_at_last_string(table, !strstr(name, "line"));
	}
}

bool dwarf_file_open(struct dwarf_file *out, struct elf_file *file, const char *name)
{
	out->file = file;
	if (!file)
		return false;
	if (!elf_file_fits_libelf(file)) {
		log_note("the sections of %s inflate past the limit of %d MiB plus %d times its size, so it "
			 "has no source lines; `objcopy --decompress-debug-sections` lifts that",
			 name, ELF_FREE_MIB, ELF_MAX_RATIO);
		return false;
	}
	out->elf = elf_file_begin(file);
	if (!out->elf)
		return false;
	prepare_sections(out);
	out->dwarf = dwarf_begin_elf(out->elf, DWARF_C_READ, NULL);
	bound_strings(out->elf);
	return out->dwarf;
}

void dwarf_file_close(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	vec_for_each(contents, &file->inflated)
		free(*contents);
	vec_free(&file->inflated);
	elf_file_release(file->file);
}

/* A relative `path` counts from the folder that the file is really in. The caller frees the result. */
static char *beside(const struct dwarf_file *file, const char *path)
{
	AUTO_FREE char *link = mem_format("/proc/self/fd/%d", file->file->fd);
	AUTO_FREE char *own = *path == '/' ? NULL : realpath(link, NULL);

	return own ? mem_format("%.*s%s", (int)(basename(own) - own), own, path) : mem_string(path);
}

char *dwarf_file_shared_path(const struct dwarf_file *file, struct build_id *id)
{
	const GElf_Shdr *section = elf_file_section(file->file, SHARED_LINK);
	AUTO_WINDOW struct window window = { .fd = file->file->fd, .block = WINDOW_SEARCH };

	if (!section)
		return NULL;
	struct cursor link = window_view(&window, section->sh_offset, section->sh_size);
	const char *path = cursor_string(&link);

	if (!cursor_left(&link))
		return NULL;
	*id = build_id_from(link.bytes + link.offset, cursor_left(&link));
	return beside(file, path);
}

static bool is_absent_or_harmless(const struct dwarf_file *file, const char *folder, const char *name)
{
	AUTO_FREE char *joined = *name == '/' ? mem_string(name) : mem_format("%s/%s", folder, name);
	AUTO_FREE char *path = beside(file, joined);

	if (access(path, F_OK) != 0)
		return true;
	AUTO(elf_file_release) struct elf_file *split = elf_file_open(file_open_regular(path));

	return split && split->sections.count && elf_file_fits_libelf(split) &&
	       !elf_file_section(split, SHARED_LINK);
}

/* libdw cannot be handed the .dwo file, so each place where it will look is checked first. */
bool dwarf_file_split_unit(const struct dwarf_file *file, Dwarf_Die *unit, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
						    ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	u8 type;

	if (!name || !is_absent_or_harmless(file, ".", name) ||
	    !is_absent_or_harmless(file, folder ?: ".", name))
		return false;
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, out, NULL, NULL, NULL) || type != DW_UT_skeleton ||
	    !out->addr)
		return false;
	bound_strings(dwarf_getelf(dwarf_cu_getdwarf(out->cu)));
	return true;
}

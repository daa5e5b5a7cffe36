/*
 * An ELF file as libdw reads it. Left to itself, libdw opens whatever paths the DWARF names, even a FIFO or a
 * device, and inflates sections to whatever size they claim.
 */
#pragma once

#include <elfutils/libdw.h>

#include "sym/elf_file.h"

/* All zero is a closed one. */
struct dwarf_file {
	struct elf_file *file;
	Elf *elf;
	Dwarf *dwarf;
	VEC(void *) inflated;
};

/* Takes `file` over, and accepts NULL. Close it either way. `name` is for a note. */
bool dwarf_file_open(struct dwarf_file *out, struct elf_file *file, const char *name);
void dwarf_file_close(struct dwarf_file *file);

/* The path and id of the file that dwz moved a part of it to. The caller frees the path. NULL if none. */
char *dwarf_file_shared_path(const struct dwarf_file *file, struct build_id *id);
/* For a skeleton unit, finds the one in its .dwo file. Call it once a unit. */
bool dwarf_file_split_unit(const struct dwarf_file *file, Dwarf_Die *unit, Dwarf_Die *out);

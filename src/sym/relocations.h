/* A 64-bit file's dynamic relocations, which say what its pointers will hold once it is loaded. */
#pragma once

#include "sym/elf_file.h"
#include "sym/window.h"

struct relocation {
	u64 address;
	u32 symbol; /* in the dynamic symbol table; 0 for an address in the file itself */
	u64 addend;
};

struct relocations {
	const struct elf_file *file;
	struct window window;
	size_t sections_left;
	u64 offset, end;
};

/* The PLT's come first, being in the last section. */
struct relocations relocations_of(const struct elf_file *file, struct effort *effort);
bool relocations_next(struct relocations *list, struct relocation *out);
void relocations_free(struct relocations *list);
#define AUTO_RELOCATIONS AUTO_VALUE(relocations_free)

/* Names from ELF symbol tables. */
#pragma once

#include "sym/inquiry.h"
#include "sym/eh_frame.h"
#include "sym/window.h"

struct symtab {
	const struct elf_file *file;
	u64 offset, count;
	u64 strings_offset;
	bool is_whole; /* it lists every function, not just those exported */
	u64 shift;     /* added to its values, gives the inquiry's addresses */
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. False if the file has none. */
bool symtab_find(const struct elf_file *file, u32 type, struct symtab *out);
/* Names what the table covers, and drops that from the inquiry. `frames` bounds symbols without a size. */
void symtab_name(const struct symtab *table, struct eh_frame *frames, struct inquiry *inquiry);
/* The name of one symbol, which holds until the window's next use; or NULL. */
const char *symtab_name_of(const struct symtab *table, u64 index, struct window *window);

struct symtab_variable {
	u64 start, size;
	const char *name;
};

typedef VEC(struct symtab_variable) symtab_variables;

/* Appends the table's variables, whose names it keeps in `names`. */
void symtab_list_variables(const struct symtab *table, struct intern *names, struct effort *effort,
			   symtab_variables *out);

/* The symbols of the kernel and its modules, from /proc/kallsyms or a copy of it. */
#pragma once

#include "base/strbuf.h"
#include "sym/inquiry.h"

struct kernel_symbol {
	u64 address;
	u32 name;   /* in `names`; 0 for one that only shows where the code before it ends */
	u16 module; /* in `modules`; 0 is the kernel itself */
	u8 binding;
};

/* All zero is an empty one. */
struct kallsyms {
	VEC(struct kernel_symbol) symbols; /* by address; none if the addresses are hidden */
	struct strbuf names;
	struct intern modules;
	u64 text_start, text_end, data_end; /* of the kernel itself */
};

/* Gives up early once *stop is set, by any thread. */
void kallsyms_read(struct kallsyms *table, const char *path, const bool *stop);
/* In place of reading: `module` is "" or "[NAME]". Call kallsyms_sort() after the last. */
void kallsyms_add_function(struct kallsyms *table, const char *name, const char *module, u64 start, u64 end);
void kallsyms_sort(struct kallsyms *table);
/* `with_bpf` lets it name BPF programs, whose sizes it can only guess. */
void kallsyms_name(const struct kallsyms *table, struct inquiry *inquiry, bool with_bpf);
void kallsyms_free(struct kallsyms *table);

static inline bool kallsyms_is_text(const struct kallsyms *table, u64 address)
{
	return address >= table->text_start && address < table->text_end;
}

/*
 * The function table (pclntab) that Go's runtime needs, and that stripping therefore leaves. For Go 1.16 and
 * later. One thread at a time may use a reader.
 */
#pragma once

#include "base/cursor.h"
#include "sym/elf_file.h"
#include "sym/inquiry.h"

/* A function's stack depth, in runs of instructions. It holds until the reader's next call. */
struct go_depths {
	struct cursor table;
	u8 instruction_size;
	u64 end;   /* of the present run, from the function's start */
	s32 depth; /* bytes below the stack pointer that the function began with */
};

struct go_function {
	u64 start, end; /* the linker's addresses */
	u32 name;	/* its offset among the names */
	struct go_depths depths;
	bool is_outermost, switches_stacks; /* never set before Go 1.17 */
};

struct go_table;

/* `file` and `effort` must outlive it. NULL if it has no such table. */
struct go_table *go_table_open(const struct elf_file *file, struct effort *effort);
void go_table_close(struct go_table *table);
DEFINE_AUTO(struct go_table, go_table_close)

/* The function that covers `address`, or else the first one after it; false if there is neither. */
bool go_table_find(struct go_table *table, u64 address, struct go_function *out);
/* Steps to the first run, and then to each next one. */
bool go_depths_next(struct go_depths *depths);

/* Drops what it names from the inquiry; does nothing for a file without the table. */
void go_table_name(const struct elf_file *file, struct inquiry *inquiry);

/* Finds the symbols and DWARF that were split off a file. Whatever is found is checked against the file. */
#pragma once

#include "sym/effort.h"
#include "sym/elf_file.h"

struct debug_search {
	const struct build_id *id;
	const struct elf_file *file; /* for its debuglink; may be NULL */
	const char *path;	     /* of the file, under the root */
	const char *section;	     /* what the debug file must hold */
};

/* By build-id and by debuglink, as if `root_fd` were "/". NULL if there is none. */
struct elf_file *debug_file_under(int root_fd, const struct debug_search *search);
struct elf_file *debug_file_cached(const struct debug_search *search);
/* The file that is packed in .gnu_debugdata (MiniDebugInfo), or NULL. */
struct elf_file *debug_file_unpack(const struct elf_file *file, struct effort *effort);
/* Added to the debug file's addresses, gives the file's own. Not 0 after prelinking. */
u64 debug_file_shift(const struct elf_file *debug, const struct elf_file *file);

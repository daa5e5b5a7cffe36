/* Compressed sections. libelf would inflate them with zlib, at a third of the speed, and 0.188 lacks zstd. */
#pragma once

#include <gelf.h>

/*
 * Makes libelf give a section's inflated contents from now on. Returns them, for the caller to free after
 * elf_end(). NULL if it was left as it is. elf_file_fits_libelf() bounds their size.
 */
void *elf_inflate(Elf *elf, Elf_Scn *section);

/*
 * An open ELF file, of either class and byte order. It is read with pread() and never mapped, so a file that
 * is cut short under us gives failed reads, not SIGBUS, and a large one costs no memory.
 *
 * It does not change once open: any thread that holds a reference may use it. libelf's handles are not
 * thread-safe, so a user of libelf or libdw makes its own with elf_file_begin().
 */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/vec.h"
#include "sym/build_id.h"

/* A file backs ELF_FREE_MIB, and ELF_MAX_RATIO bytes for each that it really stores. */
enum {
	ELF_FREE_MIB = 64,
	ELF_MAX_RATIO = 64,
};

struct elf_section {
	char *name;
	GElf_Shdr header;
};

struct elf_file {
	int fd;
	struct stat status; /* when it was opened */
	struct build_id id; /* its build-id, else a stand-in */
	GElf_Ehdr header;
	bool is_64_bit;
	bool swap; /* its byte order is not ours */
	VEC(GElf_Phdr) segments;
	VEC(struct elf_section) sections; /* by index; none in a file whose section headers were removed */
	int references;
};

/* Takes `fd` over, and accepts -1. NULL if it is no ELF file. */
struct elf_file *elf_file_open(int fd);
struct elf_file *elf_file_from_memory(const void *bytes, size_t size);
struct elf_file *elf_file_hold(struct elf_file *file);
void elf_file_release(struct elf_file *file);
DEFINE_AUTO(struct elf_file, elf_file_release)

/* False once the file has been written to in place, and what is read may no longer be what was mapped. */
bool elf_file_is_unchanged(const struct elf_file *file);
/*
 * A hash of the names in its symbol table, or 0 if it has none. GNU ld leaves them out of the build-id, so
 * two programs can share one and yet call their functions differently.
 */
u32 elf_file_variant(const struct elf_file *file);
/* False if `size` bytes are out of all proportion to what it really stores, as when they are its holes. */
bool elf_file_backs(const struct elf_file *file, u64 size);
/* Whether it backs the inflated sizes of its sections, which libelf would hold in memory. */
bool elf_file_fits_libelf(const struct elf_file *file);
/* A new libelf handle, or NULL. Call elf_end() on it before releasing `file`. */
Elf *elf_file_begin(const struct elf_file *file);

/* An "address" is the linker's, as in symbols, .eh_frame and DWARF. False outside the loaded segments. */
bool elf_file_address_of(const struct elf_file *file, u64 offset, u64 *address);
bool elf_file_offset_of(const struct elf_file *file, u64 address, u64 *offset);

/* NULL if there is none, or if it has no contents in this file. */
const GElf_Shdr *elf_file_section(const struct elf_file *file, const char *name);
/* The first segment of a type, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, u32 type);

/* False unless all `size` bytes were read. */
bool elf_file_read(const struct elf_file *file, u64 offset, void *out, size_t size);
/* A copy for the caller to free, with a NUL after it. NULL if it is not all there, or is over 256 MiB. */
void *elf_file_copy(const struct elf_file *file, u64 offset, u64 size);

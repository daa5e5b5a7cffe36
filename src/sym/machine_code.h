/* Finds the bytes of a recording's code again, with what names them: in files, the cache or kernel memory. */
#pragma once

#include "model/profile.h"
#include "sym/bpf_code.h"
#include "sym/dso.h"

/* Zero means the default. The strings are borrowed. */
struct code_search {
	struct dsos_options files;
	const char
		*kcore_kallsyms; /* the recording's copy of kallsyms, which has its copy of kcore beside it */
	struct bpf_recording bpf;
	bool ignore_vmlinux;
	bool trust_paths; /* a file without a build-id is the one that named the profile */
};

struct code_finder;

struct machine_code {
	char *missing;	       /* why there is none, with the remedy; the rest is then unset */
	struct elf_file *file; /* holds the bytes */
	struct dso *names;
	struct dso *lines; /* for source_open(), or NULL */
	bool is_kernel;	   /* frames' offsets are addresses, or else count from `text_start` */
	bool is_unplaced;  /* a generated function in a file of its own */
	u16 machine;	   /* as in an ELF header */
	u64 text_start;
	u64 shift; /* added to a frame's offset, gives the file's */
};

struct code_finder *code_finder_new(const struct code_search *search);
/* After every machine_code_free(). */
void code_finder_free(struct code_finder *finder);

/* The code of the file that `frame` is in. */
void machine_code_find(struct code_finder *finder, const struct profile *profile, u32 frame,
		       struct machine_code *out);
void machine_code_free(struct machine_code *code);

/* Of a frame's offset. False if it is not in this code. */
bool machine_code_address(const struct machine_code *code, u64 offset, u64 *address);
/* What to ask `names` about an address. One that it does not hold gives a place without an answer. */
struct place machine_code_place(const struct machine_code *code, u64 address);
/* For the caller to free; NULL unless all are there. */
u8 *machine_code_read(const struct machine_code *code, u64 address, size_t size);

/* Whether a kernel frame's offset is an address in the boot that was recorded, as for a module. */
static inline bool machine_code_is_address(u64 offset)
{
	return offset > INT32_MAX;
}

/* A piece of code to be named, and what is found out about it. */
#pragma once

#include "base/intern.h"
#include "sym/build_id.h"

struct place {
	/* The question. For a caller's frame, ask about the return address less 1. */
	u64 offset;		   /* in a file or the vDSO; an address in kernel and JIT code */
	u64 first_time, last_time; /* when it ran (CLOCK_MONOTONIC), for JIT and BPF code; 0 means now */

	/* The answer. Strings belong to the table that was passed in. */
	const char *name; /* as the file has it, so mangled; NULL if the code has none */
	u64 start;	  /* of the function, counted like `offset` */
	u64 size;	  /* 0 if not even the function's bounds are known; `start` is then `offset` */
	bool ambiguous;	  /* other code took this address between the two times, so no name is given */

	/*
	 * What to store so that dsos_find() and source_lookup() find the code again. For a file, its path, id
	 * and `offset`. Else "[kernel.kallsyms]", "[MODULE]", "bpf_prog_TAG_NAME", "[vdso]" or "[JIT] tid
	 * PID", with the id of the kernel or of the ELF file that was made for this one function, or with
	 * none.
	 */
	const char *object;
	struct build_id object_id;
	u64 object_offset;
};

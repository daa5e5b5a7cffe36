/* Asks the kernel for a loaded BPF program's functions: their addresses, names, code and source lines. */
#pragma once

#include "base/cursor.h"
#include "sym/code_elf.h"

struct bpf_function {
	u64 address;
	u32 size;
	u64 load_time;	  /* CLOCK_MONOTONIC */
	struct code code; /* named as in kallsyms: bpf_prog_TAG_NAME */
};

typedef VEC(struct bpf_function) bpf_functions;

/* The caller frees each one's `code`. None if the program has gone, is not JITed or is hidden from us. */
bpf_functions bpf_code_read(u32 program_id);

/* The features BPF_PROG_INFO and BPF_BTF, in which perf keeps the same facts. Either may be empty. */
struct bpf_recording {
	struct cursor programs, types;
};

/* As bpf_code_read(), for the recorded program whose function of this name was at `address`. */
bpf_functions bpf_code_recorded(const struct bpf_recording *recording, u64 address, const char *name);

/* A loaded BPF program, as the kernel describes it. */
#pragma once

#include <linux/bpf.h>

#include "base/error.h"
#include "base/vec.h"

/* The start of the name of each of tally's own programs. */
#define PROG_OWN_PREFIX "tally_"
/* Shown in place of an empty name. */
#define PROG_UNNAMED "(unnamed)"

/* The JIT code of one function. */
struct prog_range {
	u64 start, end;
};

struct prog {
	u32 id;
	enum bpf_prog_type type;
	char *name; /* whole where the program has BTF, else its first 15 bytes; may be empty */
	char tag[2 * BPF_TAG_SIZE + 1];
	u32 function;		       /* the BTF id of its main function, or 0 if it has no BTF */
	u32 target_btf;		       /* for a tracing program on a kernel function, the id of that BTF */
	VEC(struct prog_range) ranges; /* empty if the kernel hides its addresses */
	VEC(u32) maps;
};

/* Since the program was loaded. Runs and time grow only while somebody has the statistics turned on. */
struct prog_statistics {
	u64 runs, time_ns;
	u64 misses; /* runs that the kernel skipped, since a program was already running on that CPU */
};

/* Fails, with the remedy, if this user may not look at programs. */
MUST_CHECK struct error *prog_check_access(void);
/* The id of the first loaded program above `id`, or 0. */
u32 prog_next_id(u32 id);
/* False if there is no such program. */
bool prog_describe(u32 id, struct prog *out);
void prog_free(struct prog *prog);
#define AUTO_PROG AUTO_VALUE(prog_free)

/* Zeroes if `fd` is no program's. */
struct prog_statistics prog_read_statistics(int fd);
/* 0 if `fd` is no program's. */
u32 prog_id_of(int fd);
/* libbpf's name for the type, such as "xdp" or "sched_cls". */
const char *prog_type_name(enum bpf_prog_type type);
/* The name of a function in the BTF with this id, which may be the kernel's. The caller frees it. Or NULL. */
char *prog_function_name(u32 btf_id, u32 function);
/* Whether the kernel runs it from a tracing hook, which may be in code that has interrupts off. */
bool prog_is_tracing(const struct prog *prog);

/* Unwinds a copy of a thread's stack in user space. docs/stacks.md says when a stack is whole. */
#pragma once

#include "sym/dso.h"
#include "sym/unwind_rules.h"

/* Executable memory, as the caller knows it at the time of the sample. */
struct unwind_code {
	u64 start, end;
	u64 offset;	 /* in the file, of `start` */
	struct dso *dso; /* borrowed; NULL for generated code */
};

/* False if nothing executable is mapped at `address`. */
typedef bool unwind_locator(void *context, u64 address, struct unwind_code *out);

struct unwind_request {
	enum unwind_arch arch;
	struct unwind_frame frame; /* where to start */
	const void *stack;
	u64 stack_address; /* of its first byte: in perf's samples, the stack pointer */
	size_t stack_size;
	bool frame_pointers_only;
	unwind_locator *locate;
	void *context;
};

/* Innermost first. A caller's is its return address less 1. */
struct unwind_stack {
	size_t depth;
	u64 frames[UNWIND_DEPTH];
};

/* Caches rules and open files, within fixed bounds. For one thread at a time, and one table of dsos. */
struct unwinder;

ALLOCATES struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);
DEFINE_AUTO(struct unwinder, unwinder_free)
/* Lets go of its files, which would block an umount. Call it about once a second in a live run. */
void unwinder_close_files(struct unwinder *unwinder);
/* The rules of a file, which hold until the unwinder's next call. NULL if it has no contents. */
struct unwind_rules *unwinder_rules(struct unwinder *unwinder, struct dso *dso);

/* Appends to `out`, at least the first frame. Anything but UNWIND_WHOLE says why it is unfinished. */
enum unwind_result unwinder_walk(struct unwinder *unwinder, const struct unwind_request *request,
				 struct unwind_stack *out);
/* A few words for LABEL_UNFINISHED, or NULL for a whole stack. */
const char *unwind_result_text(enum unwind_result result);

/* The sample_regs_user to ask for. */
u64 unwind_perf_registers(enum unwind_arch arch);
/* From a sample's 64-bit registers, one value for each bit of `mask`. False if it lacks the pc or sp. */
bool unwind_frame_from_perf(enum unwind_arch arch, u64 mask, const u64 *values, struct unwind_frame *out);

/* What the dso from dsos_kernel() must be told in a live run. Any thread may call these. */
#pragma once

#include "sym/dso.h"

#define KERNEL_OBJECT "[kernel.kallsyms]"

typedef void kernel_code_sink(void *context, u64 address, u32 size, const char *name);

/* Lends a program for sym/kernel_lookup.h. kallsyms is then read only for what that cannot name. */
void kernel_look_up_with(struct dso *dso, int program_fd);
/*
 * Call after that, once the side-band events are open, if kernel code is sampled. On a thread of its own, it
 * notes the BPF programs already loaded and gets the symbols ready, so that naming need not wait for either.
 */
void kernel_start_reading(struct dso *dso);
/* PERF_RECORD_KSYMBOL: a BPF function, trampoline or other generated code came or went. */
void kernel_code_added(struct dso *dso, u64 address, u32 size, const char *name, u64 time);
void kernel_code_removed(struct dso *dso, u64 address, u64 time);
/* PERF_RECORD_BPF_EVENT for a load, after its KSYMBOL records: keeps the program's code and source lines. */
void kernel_bpf_loaded(struct dso *dso, u32 program_id);
/* Whether the generated function that is now at `start` goes by this name. Some have two. */
bool kernel_code_is_named(struct dso *dso, u64 start, const char *name);
/* Of a loaded module, such as "[ext4]". */
struct build_id kernel_module_id(const char *name);
/* Frees code that went before `time`, once all samples up to then are named. */
void kernel_forget_before(struct dso *dso, u64 time);
/* After dso_name(): why kernel code has no names, with the remedy, as a constant sentence; or NULL. */
const char *kernel_advice(struct dso *dso);

struct build_id kernel_running_id(void);
/* From _stext to the end of the kernel's data, or zeros if its addresses are hidden. Waits for kallsyms. */
void kernel_bounds(struct dso *dso, u64 *start, u64 *end);
/* Gives the generated code that is loaded now. */
void kernel_list_code(struct dso *dso, kernel_code_sink *sink, void *context);

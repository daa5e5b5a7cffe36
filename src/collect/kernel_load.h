/* Steps into libbpf's loading of programs, where that is slower than it need be. */
#pragma once

#include <bpf/libbpf.h>

#include "base/util.h"

/* Part of engine_prepare_libbpf(). From then on, each tp_btf or iter program needs kernel_load_set_hook(). */
void kernel_load_prepare(void);
/* `id` is that of the hook's type in the kernel's BTF, or 0 if it has none. */
void kernel_load_set_hook(struct bpf_program *program, u32 id);
/*
 * Loads a skeleton, whose read-only data is `constants`. Its programs for tracepoints and perf events are
 * pruned, and verified side by side; they cannot be the initial values of a map. With `attach_early` some are
 * attached meanwhile, and attaching the skeleton does the rest. Returns 0 or a negative errno value.
 */
int kernel_load(struct bpf_object_skeleton *skeleton, struct bpf_map *constants, bool attach_early);

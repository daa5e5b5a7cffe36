/*
 * Fits a skeleton to the running kernel's types. Left to itself libbpf would read all of them, and look for
 * each that the programs use in a pass of its own, which takes longer than loading the programs does.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

struct kernel_types {
	int fd;
	char path[32];
	struct bpf_object_open_opts options; /* for opening the skeleton */
	u32 event_type, task_type; /* for cast_to(). 0 where there are no casts, as before Linux 6.2. */
};

/* Call before opening the skeleton, and keep `types` until that is loaded. */
void kernel_types_open(struct kernel_types *types);
/*
 * Call between opening and loading. It gives the programs the types that they use and the hooks of tp_btf and
 * iter. Type ids in relocations are not the kernel's, and modules' types are left out.
 */
MUST_CHECK struct error *kernel_types_link(struct kernel_types *types, struct bpf_object *programs);
void kernel_types_close(struct kernel_types *types);

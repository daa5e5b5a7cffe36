/*
 * The running kernel's description of the few types that a skeleton uses. libbpf looks for each of them in a
 * pass of its own over all the kernel's types, which takes longer than loading the programs does.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/cleanup.h"

struct kernel_types {
	int fd;
	char path[32];
	struct bpf_object_open_opts options; /* for opening the skeleton */
};

/*
 * `object` is the skeleton's ELF file. Keep `types` until the skeleton is loaded. Type ids are not the
 * kernel's, and modules' types are left out. If anything fails the options are empty, and the load then says
 * why.
 */
void kernel_types_select(struct kernel_types *types, const void *object, size_t size);
void kernel_types_close(struct kernel_types *types);

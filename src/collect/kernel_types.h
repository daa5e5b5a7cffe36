/*
 * The running kernel's description of the few types that a skeleton uses. libbpf looks for each of them in a
 * pass of its own over all the kernel's types, which takes longer than loading the programs does.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/util.h"
#include "base/cleanup.h"

struct kernel_types {
	int fd;
	char path[32];
	int cast_id, event_id; /* of bpf_rdonly_cast and struct perf_event; not above 0 if unknown */
	struct bpf_object_open_opts options; /* for opening the skeleton */
};

/*
 * `object` is the skeleton's ELF file. Keep `types` until the skeleton is loaded. Type ids are not the
 * kernel's, and modules' types are left out. If anything fails the options are empty, and the load then says
 * why.
 */
void kernel_types_select(struct kernel_types *types, const void *object, size_t size);
/*
 * Lets the programs of an opened skeleton read software events with plain loads, from Linux 6.2 on. Returns
 * the type to give read_software_event(), or 0. libbpf could link the call, but where the kernel lacks it
 * would search every module, which is slow and needs CAP_SYS_ADMIN.
 */
u32 kernel_types_link_casts(const struct kernel_types *types, struct bpf_object *programs);
void kernel_types_close(struct kernel_types *types);

/*
 * The running kernel's BTF, as it lies. libbpf would copy it twice and index it, which takes more time and
 * memory than the rest of a short run.
 */
#pragma once

#include <linux/btf.h>

#include "base/vec.h"

struct kernel_btf {
	char *bytes;
	size_t size;
	const char *types, *types_end, *names;
	u32 names_size;
	VEC(const char *) milestones; /* where every few types start */
};

/* False with errno set. Close it either way. */
bool kernel_btf_open(struct kernel_btf *btf);
void kernel_btf_close(struct kernel_btf *btf);

/* False if it needs no more types of this kind. */
typedef bool kernel_btf_visitor(void *context, u32 id, const struct btf_type *type, const char *name);

/* Visits the named types whose kinds are bits of `kinds`. False with errno set. */
bool kernel_btf_scan(struct kernel_btf *btf, u32 kinds, kernel_btf_visitor *visit, void *context);
/* For after a whole scan. */
const struct btf_type *kernel_btf_type(const struct kernel_btf *btf, u32 id);
/* With what follows it. */
size_t kernel_btf_type_size(const struct btf_type *type);

static inline const char *kernel_btf_name(const struct kernel_btf *btf, u32 offset)
{
	return offset < btf->names_size ? btf->names + offset : "";
}

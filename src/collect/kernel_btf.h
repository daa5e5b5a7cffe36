/*
 * The running kernel's BTF, one type at a time. libbpf would hold all of it twice over, which is more memory
 * than the rest of a run takes.
 */
#pragma once

#include <linux/btf.h>
#include <stdio.h>

#include "base/strbuf.h"
#include "base/vec.h"

struct kernel_btf {
	FILE *file;
	struct strbuf names;
	u32 end;	 /* of the types, in the file */
	VEC(u32) starts; /* by id, of the types that were passed and of the next */
	struct strbuf type;
};

/* False if there is none. Close it either way. */
bool kernel_btf_open(struct kernel_btf *btf);
void kernel_btf_close(struct kernel_btf *btf);

/*
 * Each leaves a type in `type`, with what follows it, until the next call. NULL past the last, or if it
 * cannot be read. kernel_btf_type() is for after the pass, if that was whole.
 */
const struct btf_type *kernel_btf_next(struct kernel_btf *btf, u32 *id);
const struct btf_type *kernel_btf_type(struct kernel_btf *btf, u32 id);

static inline bool kernel_btf_is_whole(const struct kernel_btf *btf)
{
	return vec_last(&btf->starts) == btf->end;
}

static inline const char *kernel_btf_name(const struct kernel_btf *btf, u32 offset)
{
	return offset < btf->names.length ? btf->names.text + offset : "";
}

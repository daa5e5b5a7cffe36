/* Cuts from a name whatever changes with a restart or a rebuild, so that two recordings can be matched. */
#pragma once

#include "base/strbuf.h"

/*
 * Appends the name less JIT tiers, addresses, hashes and the suffixes of a compiler's clones. Code with an
 * empty name is known only by its file, as "[libc.so]".
 */
void lasting_function_name(struct strbuf *out, const char *name, const char *file);
/* The NAME in "bpf_prog_TAG_NAME", or NULL for a function that is not BPF's. */
const char *lasting_bpf_name(const char *name);
/* Appends a container's title less its pod. All containers known only by id get one name. */
void lasting_container_name(struct strbuf *out, const char *title);

/* Cuts from a name whatever changes with a restart or a rebuild, so that two recordings can be matched. */
#pragma once

#include "base/strbuf.h"

/*
 * Appends the name less JIT tiers, addresses, hashes and the suffixes of a compiler's clones. Code with an
 * empty name is known only by its file, as "[libc.so]".
 */
void lasting_function_name(struct strbuf *out, const char *name, const char *file);
/* Whether it is "bpf_prog_TAG" or "bpf_prog_TAG_NAME". */
bool lasting_name_is_bpf(const char *name);
/* Appends a container's title less its pod. All containers known only by id get one name. */
void lasting_container_name(struct strbuf *out, const char *title);

/*
 * The build-id cache, ~/.debug, which perf shares. A file is found as .build-id/XX/REST/ROLE, where ROLE is
 * "elf" or "debug". tally keeps its own entries under [tally]/ID, so that no part of a path comes from a
 * container, and so that the size limit never removes one of perf's.
 */
#pragma once

#include "sym/elf_file.h"

#define CACHE_DEFAULT_LIMIT (1ULL << 30)

/* For one thread at a time. Set `limit`; the rest starts as zero. */
struct cache {
	u64 limit;
	u64 used;
	bool is_measured;
};

/* Any thread may call it. NULL if absent. */
struct elf_file *cache_open(const struct build_id *id, const char *role);
/* Where perf keeps its copy of that kernel's kallsyms, for the caller to free; NULL without a cache. */
char *cache_kallsyms_path(const struct build_id *id);
/* Copies a file in, unless one as large is there already. Failure is only logged, with -v. */
void cache_store(struct cache *cache, const struct build_id *id, const char *role,
		 const struct elf_file *file);

/* For what is no ELF file, and may still be growing: copies as much as there is. False with errno set. */
bool cache_store_other(struct cache *cache, const struct build_id *id, const char *role, int fd);
/* -1 if absent. */
int cache_open_other(const struct build_id *id, const char *role);

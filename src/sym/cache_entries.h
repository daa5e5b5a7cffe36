/*
 * The entries that users put in the build-id cache and take out. They lie where perf has them, at
 * PATH/ID/ROLE, and are outside the size limit. A `path` is absolute, and has no symlink or dots in it.
 */
#pragma once

#include "base/error.h"
#include "sym/elf_file.h"

struct cache_entry {
	struct build_id id;
	char *path; /* that it was copied from; or "[kernel.kallsyms]", "[vdso]" or "[tally]" */
};

typedef VEC(struct cache_entry) cache_entries;

/* Appends them in order of id. */
void cache_entries_list(cache_entries *out);
void cache_entries_free(cache_entries *entries);
/* As in perf, whether its path still leads to such a file. tally's own have no path, and always pass. */
bool cache_entry_is_current(const struct cache_entry *entry);
bool cache_entry_exists(const struct build_id *id);

/* `debug` may be NULL. With `may_link` an entry is a hard link where it can be, else a copy. */
MUST_CHECK struct error *cache_entry_add(const char *path, const struct elf_file *file,
					 const struct elf_file *debug, bool may_link);
/* One that is absent is no error. */
MUST_CHECK struct error *cache_entry_remove(const struct build_id *id);
/* Removes every version of a path. */
MUST_CHECK struct error *cache_entries_purge(const char *path);
MUST_CHECK struct error *cache_entries_purge_all(void);

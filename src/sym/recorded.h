/*
 * For dsos with the option `recorded`: what a perf.data tells of the machine that it was made on, which may
 * be another than this one, or this one before a reboot. For one thread at a time.
 */
#pragma once

#include "sym/dso.h"

/* From its table of build-ids. `in_kernel` is for the kernel and its modules. */
void recorded_add_id(struct dsos *dsos, const char *path, const struct build_id *id, bool in_kernel);
/* Of each mapping of a file that has an inode in place of a build-id. */
void recorded_add_inode(struct dsos *dsos, const char *path, u64 inode);
/* Whether the table's build-id for the path, if there is one, is shown to be that of another file there. */
bool recorded_id_is_anothers(struct dsos *dsos, const struct dso_mapping *mapping);
/* As uname() gives it, or "". It identifies a kernel that has no build-id. */
void recorded_set_release(struct dsos *dsos, const char *release);
/* The recording's mtime. A file that has been written to since is not the one that ran. */
void recorded_set_written(struct dsos *dsos, struct timespec time);
/* Of the kernel or a module. For the kernel, `anchor` is the address of the symbol that ends its path. */
void recorded_map_kernel(struct dsos *dsos, const struct dso_mapping *mapping, u64 anchor);
/* Reads the kernel's symbols on a thread of its own, so that naming need not wait for them. */
void recorded_start_reading(struct dsos *dsos);
/* The file of a module such as "[ext4]", if the table of build-ids has it; else `name`. */
const char *recorded_module_path(const struct dsos *dsos, const char *name);

/* The build-id of "[kernel.kallsyms]", "[vdso]" or a module, if the recording is of the running kernel. */
struct build_id recorded_kernel_code_id(struct dsos *dsos, const char *path);
/* The build-id of a mapping's file, if that very file can be found. *is_here is false in a container. */
struct build_id recorded_file_id(struct dsos *dsos, const struct dso_mapping *mapping, bool *is_here);
/* Copies the file with this path and build-id to the cache. */
void recorded_keep(struct dsos *dsos, struct dso_mapping found_by, const char *path,
		   const struct build_id *id);

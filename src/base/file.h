/* Small files and folders, as in /proc and /sys, and files that another process controls. */
#pragma once

#include <fcntl.h>

#include "base/error.h"
#include "base/strbuf.h"
#include "base/vec.h"

/* Where sysfs is: "/sys", or $SYSFS_PATH as in perf. */
const char *sysfs_root(void);

/* Appends the rest of `fd` to `out`. False with errno set on failure, EFBIG past `limit` bytes. */
bool file_read_fd(int fd, size_t limit, struct strbuf *out);
/* The text of a file of the kernel's, less its final newline. The caller frees it. NULL with errno set. */
PRINTF_LIKE(1, 2) char *file_read(const char *path_format, ...);
/* The number that a file of the kernel's starts with, or `fallback`. */
PRINTF_LIKE(2, 3) s64 file_read_number(s64 fallback, const char *path_format, ...);
/* The value on the first "KEY: VALUE" line of a file such as /proc/cpuinfo, for the caller to free, or NULL.
 */
char *file_proc_value(const char *path, const char *key);
/* Appends a folder's entries, less those that start with a dot, and sorts `out`. False with errno set. */
PRINTF_LIKE(2, 3) bool file_list(strvec *out, const char *path_format, ...);
/* False with errno set: EINTR if tally has been asked to end, and the reader then takes nothing for a while.
 */
bool file_write_all(int fd, const void *bytes, size_t size);
/* A stream that writes so. It takes `fd` over, which may be -1 with errno set. NULL with errno set. */
FILE *file_write_stream(int fd);
/* For the path that an option names. NULL, for an option not given, passes. */
struct error *file_check_readable(const char *path);

/*
 * Opens a regular file for reading as if `root_fd` were "/", so that no symlink leads out of a container.
 * Never opens a FIFO or a device. -1 with errno set.
 */
int file_open_in_root(int root_fd, const char *path);
/* Opens for reading what the O_PATH descriptor `path_fd` names, if it is a regular file. -1 with errno set.
 */
int file_reopen_regular(int path_fd);
/* As that, by a path. */
int file_open_regular(const char *path);
/*
 * Opens a folder to write in, with `flags` added, and makes it if need be. Another user's is refused: that
 * user must not steer where root writes. -1 with errno set.
 */
int file_own_folder(int parent, const char *name, int flags);
/* Opens a folder by a path in which no part is a symlink. -1 with errno set. */
int file_direct_folder(int parent, const char *path);

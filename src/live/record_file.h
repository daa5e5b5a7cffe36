/*
 * The file of a recording, which is written again and again. Each version replaces the last in one step, so a
 * kill or a full disk leaves the last good one.
 */
#pragma once

#include "base/error.h"

struct record_file {
	const char *path; /* borrowed */
	char *real_path;  /* NULL for a device, a FIFO or a mounted file, which can be written only once */
	char *old_path, *folder;
	int in_place_fd;	/* of such a file */
	bool written;		/* so any earlier file has moved to .old */
	bool has_moved_earlier; /* there was one */
	size_t size;
};

/* Checks that it can be written, and changes nothing yet. record_file_close() accepts it after a failure. */
MUST_CHECK struct error *record_file_open(struct record_file *file, const char *path);
MUST_CHECK struct error *record_file_write(struct record_file *file, const void *bytes, size_t size);
/* For a stream: puts an empty file in place, which grows there. It needs a `real_path`. */
MUST_CHECK struct error *record_file_create(struct record_file *file, int *fd);
void record_file_close(struct record_file *file);

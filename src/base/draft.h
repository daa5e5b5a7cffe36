/*
 * A private file that is to take another's place. Where the file system allows, it has no name until it is
 * whole, so a kill leaves nothing. Its functions return false with errno set.
 */
#pragma once

#include "base/util.h"

/* All zero, but for `fd` = -1, until draft_open(). */
struct draft {
	int fd;
	int parent; /* borrowed; paths start there */
	char *path;
	bool named;
};

bool draft_open(struct draft *draft, int parent, const char *folder);
/* Ends the writing. Network file systems, where it has had a name all along, report a full disk only now. */
bool draft_finish(struct draft *draft);
/* After draft_finish(). */
bool draft_rename(struct draft *draft, const char *path);
/* Removes it, unless it has been renamed. Keeps errno. */
void draft_discard(struct draft *draft);

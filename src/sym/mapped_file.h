/* Opens the file behind a mapping by any way that still leads to it, and checks that it is the one mapped. */
#pragma once

#include "sym/root.h"

/*
 * A descriptor, or -1. `mapping->path` must be without " (deleted)". *root is set to a reference to the root
 * that the file belongs under, or NULL.
 */
int mapped_file_open(struct roots *roots, const struct dso_mapping *mapping, struct root **root);
/* The caller frees it. */
char *mapped_file_path(const char *path_in_mapping);
/* Whether the mapping's path leads to this inode, and has since it was mapped. Far cheaper than opening it.
 */
bool mapped_file_is(const struct dso_mapping *mapping, const struct stat *held);

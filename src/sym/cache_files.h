/* Changes the build-id cache by the paths that a user gives, which may be those of a container. */
#pragma once

#include "base/error.h"

/* All zero is our own view of the files. */
struct cache_origin {
	int pid;	   /* whose view it is */
	bool asks_servers; /* debuginfod, for a debug file that is not there */
};

MUST_CHECK struct error *cache_file_add(const struct cache_origin *origin, const char *path);
MUST_CHECK struct error *cache_file_update(const struct cache_origin *origin, const char *path);
MUST_CHECK struct error *cache_file_remove(const struct cache_origin *origin, const char *path);
/* The file need not exist any more. */
MUST_CHECK struct error *cache_file_purge(const struct cache_origin *origin, const char *path);

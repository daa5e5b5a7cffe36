/* The insides of the build-id cache, for sym/cache*.c alone. What fails sets errno. */
#pragma once

#include "sym/cache.h"

#define OWN_FOLDER "[tally]"

struct cache_source {
	int fd;
	off_t size;
	const struct elf_file *file; /* if it is one, and so must not change while it is copied */
};

static inline struct cache_source cache_source_of(const struct elf_file *file)
{
	return (struct cache_source){ file->fd, file->status.st_size, file };
}

/* For the caller to free; NULL without a HOME. */
char *cache_path(void);
/* For reading. */
int cache_open_top(void);
/* These two open a folder to write in. Under sudo, HOME can be another user's, and then they fail. */
int cache_make_top(void);
int cache_link_folder(int top, const char *hex);
bool cache_list_folder(int fd, strvec *names);
/* With the files in it. */
bool cache_remove_folder(int parent, const char *name);
bool cache_copy(int folder, const char *role, struct cache_source source);

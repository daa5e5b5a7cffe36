/* The files that container runtimes keep: below "/", or below $TALLY_HOST_ROOT. Any may be a user's work. */
#pragma once

#include <jansson.h>

#include "base/strbuf.h"
#include "base/vec.h"

DEFINE_AUTO(json_t, json_decref)
#define AUTO_JSON AUTO(json_decref)

struct host_files {
	const char *root;
	int root_fd;
};

struct host_files host_files_open(void);
/* False if it is missing, too large or no regular file. */
bool host_files_read(const struct host_files *host, const char *path, struct strbuf *out);
/* A new reference. NULL also for what is not JSON, such as a file that is half written. */
PRINTF_LIKE(2, 3) json_t *host_files_json(const struct host_files *host, const char *path_format, ...);

/* Makes a new reference to what is worth keeping of a file, whose `content` may be NULL. */
typedef json_t *host_file_digest(json_t *content);
/*
 * What `digest` makes of a JSON file, or NULL. It comes from the object `cache` if the file has not changed,
 * and is borrowed from the object `next_cache`, which may be the same.
 */
json_t *host_files_digest(const struct host_files *host, const char *path, host_file_digest *digest,
			  json_t *cache, json_t *next_cache);

/* NULL unless `object` has a string there that is not empty. */
static inline const char *json_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : NULL;
}

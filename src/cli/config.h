/* perf's configuration files: sections of `name = value` lines, in git's syntax. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct config_entry {
	char *key; /* section.name, with both in lower case */
	char *value;
	const char *path; /* borrowed from the config */
	int line;
	size_t start, end; /* the bytes of the file that set it, less any comment */
};

/* All zero is an empty one. */
struct config {
	VEC(struct config_entry) entries; /* as read: a later one wins */
	strvec paths;
};

enum config_scope {
	CONFIG_ALL,
	CONFIG_USER,
	CONFIG_SYSTEM,
};

/* The file of a scope, or for CONFIG_ALL the one to change: $PERF_CONFIG, else the user's. The caller frees
 * it. */
char *config_path(enum config_scope scope);
/* A file that is not there is empty. */
MUST_CHECK struct error *config_load(struct config *config, enum config_scope scope);
/* This one must be there. The entries before a fault are added all the same. */
MUST_CHECK struct error *config_load_path(struct config *config, const char *path, uid_t *owner);
/* Adds the entries of a file's text. */
MUST_CHECK struct error *config_parse(struct config *config, const char *path, const char *text);
/* The entry that wins, or NULL. */
const struct config_entry *config_find(const struct config *config, const char *key);
/* Sets one key in a file, and leaves every other byte of it as it is. */
MUST_CHECK struct error *config_set(const char *path, const char *key, const char *value);
void config_free(struct config *config);

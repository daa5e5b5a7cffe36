/* perf's configuration files: sections of `name = value` lines, in git's syntax. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/strbuf.h"
#include "base/vec.h"

#define CONFIG_BLANKS " \t\r"
#define CONFIG_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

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

/*
 * The file of a scope, or for CONFIG_ALL the one to change: $PERF_CONFIG, else the user's. The caller frees
 * it.
 */
char *config_path(enum config_scope scope);
/* A file that is not there is empty. */
MUST_CHECK struct error *config_load(struct config *config, enum config_scope scope);
/* This one must be there. The entries before a fault are added all the same. */
MUST_CHECK struct error *config_load_path(struct config *config, const char *path, uid_t *owner);
/* A file's text, as it is. */
MUST_CHECK struct error *config_read(const char *path, struct strbuf *text, struct stat *status);
/* Adds the entries of a file's text. */
MUST_CHECK struct error *config_parse(struct config *config, const char *path, const char *text);
/* The entry that wins, or NULL. */
const struct config_entry *config_find(const struct config *config, const char *key);
void config_free(struct config *config);

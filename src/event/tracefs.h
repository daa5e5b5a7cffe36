/* The kernel's tracepoints. Where tracefs is not mounted, a mount is made that no other process can see. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* All zero is one that is not open. */
struct tracefs {
	char *events; /* the path of the folder that holds SYSTEM/NAME/id and format; valid while it is open
		       */
	bool is_private;
	int mount_fd; /* if private: the mount lasts as long as this descriptor */
};

typedef VEC(s64) tracepoint_ids;

/* Uses $TRACEFS_PATH if it is set, as perf does. Does nothing if it is open already. */
MUST_CHECK struct error *tracefs_open(struct tracefs *tracefs);
void tracefs_close(struct tracefs *tracefs);
/*
 * Appends "SYSTEM:NAME" for each tracepoint that the two globs match, in order. Unless `ids` is NULL it gets
 * the config of each, or -1 if that cannot be read.
 */
void tracefs_match(const struct tracefs *tracefs, const char *systems, const char *names, strvec *out,
		   tracepoint_ids *ids);
/*
 * The "SYSTEM:NAME" of a config, which reads a file for each tracepoint. The caller frees it. NULL if none.
 */
char *tracefs_name(const struct tracefs *tracefs, u64 id);
/* The names of its fields, between commas. The caller frees it. NULL with errno set. */
char *tracefs_fields(const struct tracefs *tracefs, const char *tracepoint);

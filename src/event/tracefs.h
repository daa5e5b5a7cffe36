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

/* Uses $TRACEFS_PATH if it is set, as perf does. Does nothing if it is open already. */
MUST_CHECK struct error *tracefs_open(struct tracefs *tracefs);
void tracefs_close(struct tracefs *tracefs);
/* Appends "SYSTEM:NAME" for each tracepoint that the two globs match, in order. */
void tracefs_match(const struct tracefs *tracefs, const char *systems, const char *names, strvec *out);
/* The config of the tracepoint "SYSTEM:NAME", or -1. */
s64 tracefs_id(const struct tracefs *tracefs, const char *tracepoint);

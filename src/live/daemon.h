/* The daemon's process: it holds a base, follows its configuration file, and answers requests. */
#pragma once

#include "live/daemon_session.h"

/* All of it is borrowed. */
struct daemon_plan {
	const char *base, *config; /* absolute paths */
	bool foreground;
	/* Reads the sessions that the file has now. */
	struct error *(*load)(const struct daemon_plan *plan, session_plans *out);
	/* After each later load. `failure` is NULL, or why the sessions stay as they were. */
	void (*reloaded)(const struct daemon_plan *plan, const struct error *failure);
	const void *context; /* for `load` */
};

/*
 * In the background, it returns twice: in the caller once the daemon is ready, and in the daemon when that
 * has stopped. Fails with EBUSY if another one holds the base.
 */
MUST_CHECK struct error *daemon_run(const struct daemon_plan *plan);

/* The daemon's part of a configuration file: [daemon] base, and [session-NAME] run. */
#pragma once

#include "live/daemon_session.h"

/* $PERF_CONFIG, else the system's file if it can be read, else the user's. The caller frees it. */
char *daemon_config_default_path(void);
/* The caller frees *out. Faults later in the file do not matter, so that its daemon can still be reached. */
MUST_CHECK struct error *daemon_config_base(const char *path, char **out);
/* The file must be root's or our own, since it may name commands. With a `base`, it must still name that. */
MUST_CHECK struct error *daemon_config_sessions(const char *path, const char *base, session_plans *out);

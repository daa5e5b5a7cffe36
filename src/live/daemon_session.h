/* One `tally record` of the daemon's, in a folder of its own. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* In the base and in each session's folder. They have perf's names. */
#define DAEMON_OUTPUT "output"
#define DAEMON_CONTROL "control"
#define DAEMON_LOCK "lock"
#define SESSION_ACK "ack"
#define SESSION_FOLDER "session-%s"

/* What the configuration says of one. It owns both. */
struct session_plan {
	char *name;
	char *run; /* the arguments of `record` */
};

typedef VEC(struct session_plan) session_plans;

void session_plans_free(session_plans *plans);

/* Has `program`, which is tally, parse `run` and do nothing else. */
MUST_CHECK struct error *session_check(const char *program, const char *run);
/* The child leads a process group, and gets SIGTERM if we die. */
MUST_CHECK struct error *session_start(const char *program, int base_fd, const struct session_plan *plan,
				       pid_t *out);
/* Whether it answers on its control FIFO within a few seconds. Any process may ask. */
bool session_ping(int base_fd, const char *name);
/* Opens the log in a folder, for appending. -1 with errno set. */
int session_open_output(int folder_fd);

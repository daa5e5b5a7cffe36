/* Keeps the daemon's sessions as they are configured: starts, stops and restarts them. It never waits. */
#pragma once

#include "live/daemon_session.h"

struct kept_session {
	struct session_plan plan; /* `run` is NULL once the configuration no longer has it */
	pid_t pid;		  /* 0 while it has no process */
	u64 started;		  /* times are by clock_now() */
	u64 start_at;		  /* 0 if it is not to be started */
	u64 kill_at;		  /* 0 unless its process has been asked to stop */
	u64 pause;		  /* before the last restart */
};

/* Set the first two, which are borrowed, and leave the rest zero. */
struct keeper {
	const char *program;
	int base_fd;
	VEC(struct kept_session) sessions; /* in the order of the configuration */
};

static inline bool kept_session_is_up(const struct kept_session *session)
{
	return session->pid && !session->kill_at;
}

/* Fails if `record` refuses a session that is new or has changed. */
MUST_CHECK struct error *keeper_check(const struct keeper *keeper, const session_plans *plans);
/* Stops the sessions that have changed or gone. The next keeper_tend() starts those that are not running. */
void keeper_want(struct keeper *keeper, const session_plans *plans);
/* Call it after each SIGCHLD and keeper_want(), and every second or so. */
void keeper_tend(struct keeper *keeper);
void keeper_free(struct keeper *keeper);

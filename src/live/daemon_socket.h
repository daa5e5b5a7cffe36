/* How commands talk to a running daemon: one request and one answer, over the socket in its base. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum daemon_verb {
	DAEMON_LIST,
	DAEMON_SIGNAL,
	DAEMON_STOP,
};

struct daemon_request {
	u32 verb;
	char session[252]; /* "" for all */
};

/* The daemon or a session. */
struct daemon_member {
	pid_t pid; /* 0 while it is not running */
	u64 minutes;
	char *name, *run;
};

/* The answer to each request: the daemon, then the sessions that it asked about. It owns the strings. */
typedef VEC(struct daemon_member) daemon_members;

void daemon_members_free(daemon_members *members);

/* After DAEMON_STOP, it returns once the daemon has closed the connection. */
MUST_CHECK struct error *daemon_socket_ask(int base_fd, const struct daemon_request *request,
					   daemon_members *out);

/* For the holder of the base's lock. Only its user and root can connect. */
MUST_CHECK struct error *daemon_socket_listen(int base_fd, int *out);
/* The next connection that brings a request, or -1. */
int daemon_socket_accept(int listener, struct daemon_request *out);
/* Sends a line of the answer. */
void daemon_socket_tell(int connection, const struct daemon_member *member);

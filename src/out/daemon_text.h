/* The listing of a daemon and its sessions, in perf's layouts. */
#pragma once

#include "live/daemon_socket.h"

struct daemon_style {
	const char *separator; /* or NULL */
	bool verbose;
};

void daemon_text_write(const daemon_members *members, const char *base, struct daemon_style style, FILE *out);

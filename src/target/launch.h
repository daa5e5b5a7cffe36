/*
 * A command that tally starts. It is forked first and held before its exec, so that events can be opened on
 * it.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"

struct launch {
	pid_t pid;
	int ended_fd; /* readable once it has ended */
	bool reaped;
	int exit_status; /* once reaped, as a shell gives it: 128 + the number of a fatal signal */
	int signal;	 /* the fatal signal, or 0 */
	struct rusage usage;

	const char *program; /* borrowed */
	int gate_fd;
};

/* `argv` is borrowed. The command gets `signal_mask`, and the limits that tally has at this call. */
MUST_CHECK struct error *launch_prepare(char **argv, const sigset_t *signal_mask, struct launch **out);
/* Lets it exec. If that fails, `exit_status` is 127 for a missing program, else 126. */
MUST_CHECK struct error *launch_release(struct launch *launch);
/* Waits for it to end, unless it has been reaped. */
void launch_reap(struct launch *launch);
/* A command still held never runs. One that is running is left alone. */
void launch_free(struct launch *launch);
DEFINE_AUTO(struct launch, launch_free)

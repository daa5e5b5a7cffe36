/* The life of one live run: it starts the command, starts the measuring, and decides when both end. */
#pragma once

#include "base/loop.h"
#include "target/target.h"

/* All zero, but for `target`, until run_open(). */
struct run {
	struct target *target;
	char **command;	    /* borrowed; NULL or empty for none */
	u64 delay_ns;	    /* -D: measuring starts this long after the command */
	u64 timeout_ns;	    /* the run ends this long after measuring starts; 0 for never */
	u64 tasks_check_ns; /* how soon the end of the watched tasks is noticed; 0 for the default */

	struct loop loop; /* add sources freely; loop_stop() ends the run */
	int interrupted;  /* the signal that ended it, or 0 */
	bool delaying;	  /* measuring has yet to start */

	int signal_fd;
	sigset_t original_mask;
	struct rlimit original_descriptors;
	loop_handler *start;
	void *start_context;
};

/* Takes over SIGINT, SIGTERM, SIGHUP and SIGPIPE, so call it before any thread is made. */
MUST_CHECK struct error *run_open(struct run *run);
/* As launch_prepare(), with the signal mask and the limits that tally was started with. */
MUST_CHECK struct error *run_launch(const struct run *run, char **command, struct launch **out);
/* Forks the command, if any, and holds it: `target->launch` is then set, and events can be opened. */
MUST_CHECK struct error *run_prepare(struct run *run);
/* Whether measuring is left to the command's exec to start. */
bool run_starts_on_exec(const struct run *run);
/*
 * Calls `start` just before it releases the command, or after the delay; a run that ends sooner never calls
 * it. Returns when the command or the watched tasks have ended, or on a signal, the timeout or loop_stop().
 */
MUST_CHECK struct error *run_until_end(struct run *run, loop_handler *start, void *context);
/* While `delaying`: starts the measuring now. */
MUST_CHECK struct error *run_end_delay(struct run *run);
/* Whether a signal has come, even while the loop was not running. Sets `interrupted`. */
bool run_is_interrupted(struct run *run);
/*
 * Ends a command that is still running, and returns the status that tally should exit with: the command's, or
 * 0 if the timeout or loop_stop() cut it short. run_prepare() may follow, for another round.
 */
int run_finish(struct run *run);
/* Accepts a run in any state. The signals stay blocked, so that results are still written whole. */
void run_close(struct run *run);

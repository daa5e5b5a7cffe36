/* Signals as a descriptor for a loop to read, in place of handlers. */
#pragma once

#include "base/error.h"

/* Blocks `numbers`, which end with 0, so call it before any thread is made. *fd is readable while one waits.
 */
MUST_CHECK struct error *signals_open(const int *numbers, int *fd);
/* The next one that waits, or 0. */
int signals_take(int fd);
/* A closed pipe, or a file that passes `ulimit -f`, then fails the write and does not end tally. */
void signals_spare_writes(void);

/* For a command to which SIGHUP means something other than the end. */
void signals_outlive_hangup(void);
/* Whether SIGINT, SIGTERM or SIGHUP is blocked and has yet to be taken. */
bool signals_end_is_waiting(void);
/* Whether one of those has come at all. */
bool signals_end_was_asked(void);

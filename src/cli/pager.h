/* Pages long output on a terminal. */
#pragma once

#include "cli/options.h"

/* Sends standard output through $PAGER, or less, if it is a terminal and --no-pager was not given. */
void pager_start(struct invocation *call);
/* Ends standard output, paged or not, and waits until the user leaves the pager. main() calls it. */
MUST_CHECK struct error *pager_finish(struct invocation *call);

/* Adds up the profiles of a window of the history. */
#pragma once

#include "base/error.h"
#include "model/coarsen.h"
#include "store/history_cover.h"

/* All of it is borrowed. */
struct history_query {
	const char *base; /* NULL for history_default_base() */
	struct time_window window;
	bool force; /* as for load_stored() */
	struct coarsening coarsening;
	bool may_want_tasks; /* they are then kept in a window of a few hours, where they cost little */
};

/* All zero is an empty one. */
struct history_sum {
	struct profile *profile; /* its header says what it covers and lacks */
	struct time_window span; /* of the files that were read */
	char *title;		 /* stands for it where a file's name would */
};

/* Takes each file that reaches into the window. One that cannot be read gets a note, and leaves a gap. */
MUST_CHECK struct error *history_read(const struct history_query *query, struct history_sum *out);
void history_sum_free(struct history_sum *sum);

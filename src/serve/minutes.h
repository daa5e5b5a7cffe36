/* Cuts the samples into the minutes of the clock, for the history, and keeps the latest for the page. */
#pragma once

#include "live/watch.h"
#include "store/history_writer.h"

struct minutes;

/* Starts a thread, since naming and the disk can both stall. `history` is borrowed, and may be NULL. */
MUST_CHECK struct error *minutes_open(struct watch *watch, struct history_writer *history,
				      struct minutes **out);
/* Stores the minute that has begun. */
void minutes_close(struct minutes *minutes);
DEFINE_AUTO(struct minutes, minutes_close)

/* For any thread: the samples of the last whole minute and since, for the caller to free. */
struct profile *minutes_recent(struct minutes *minutes);
/* For any thread: how many could not be stored. */
u64 minutes_lost(struct minutes *minutes);

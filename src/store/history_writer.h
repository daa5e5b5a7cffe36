/* Keeps the profiles of `tally serve` in its base folder, within limits. See docs/file-format.md. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

struct history_plan {
	const char *base; /* NULL for history_default_base() */
	u64 max_bytes;	  /* on disk; 0 for the default */
	u64 max_age;	  /* ns; 0 for the default */
};

struct history_writer;

/* Makes the base if need be, and holds it until the close. Fails with EBUSY if another writer holds it. */
MUST_CHECK struct error *history_writer_open(const struct history_plan *plan, struct history_writer **out);
void history_writer_close(struct history_writer *writer);
DEFINE_AUTO(struct history_writer, history_writer_close)

/* The folder in use, for messages. */
const char *history_writer_base(const struct history_writer *writer);
/*
 * Stores a profile, with or without samples, and removes the oldest past the limits. It needs `start_time`
 * and `duration`, which may be of any length. A failure loses this profile alone: log it and go on.
 */
MUST_CHECK struct error *history_writer_add(struct history_writer *writer, const struct profile *profile);

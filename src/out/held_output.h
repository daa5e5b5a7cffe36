/*
 * While a browser has the terminal, what tally or its command would write there is held back, and shown
 * afterwards. Only the latest is kept. Descriptors that lead elsewhere are left alone.
 */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

struct held_output {
	int fd;
	int originals[3]; /* by standard descriptor; -1 for one that was left alone */
};

/* Standard input becomes empty, so that a command cannot take the keys. */
MUST_CHECK struct error *held_output_open(struct held_output *held);
/* Frees what is past the limit. */
void held_output_trim(const struct held_output *held);
/* Appends what is held. */
void held_output_read(const struct held_output *held, struct strbuf *out);
/* Puts the descriptors back, and writes out what is held. Safe in a signal handler. */
void held_output_release(struct held_output *held);

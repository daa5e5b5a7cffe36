/*
 * Takes the terminal over for a full-screen program, and gives it back however tally ends: by return, exit(),
 * a signal or a crash. There is one terminal, so its state is not passed around. For the main thread.
 */
#pragma once

#include "base/loop.h"
#include "base/strbuf.h"

/* For text that replaces itself, without opening the terminal. */
#define CLEAR_SCREEN "\033[H\033[J"

/* What `on_key` is given besides characters and ncurses' KEY_ codes. */
enum {
	TERMINAL_ESCAPE = 27,
	TERMINAL_DELETE = 127,
};

/*
 * Whether standard input and output are a terminal that tally may draw on. Notes it if only TERM is at fault.
 */
bool terminal_is_usable(void);
/* Calls `on_key` from the loop for each key, and `on_idle` to draw. A hang-up stops the loop. */
MUST_CHECK struct error *terminal_open(struct loop *loop, void (*on_key)(void *context, int key),
				       loop_handler *on_idle, void *context);
void terminal_close(void);
/* Sends what has been drawn. */
void terminal_show(void);
/* Appends what has been written to the terminal's standard descriptors since it was opened. */
void terminal_messages(struct strbuf *out);

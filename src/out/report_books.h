/* What a report says of the recording itself: its header, and how its samples add up. */
#pragma once

#include <stdio.h>

#include "model/profile.h"

/* Appends the comment lines on losses and unfinished stacks that open a text report. */
void report_books_add_losses(const struct profile *profile, struct strbuf *out);
/*
 * Appends a sentence, unescaped, for what a window of the history covers, each kind of loss, and unfinished
 * stacks.
 */
void report_books_gaps(const struct profile *profile, strvec *out);
/* Logs those. */
void report_books_note_gaps(const struct profile *profile);
/* In a few words, what a window of the history covers, for the caller to free. NULL for any other profile. */
char *report_books_window(const struct profile *profile);
void report_books_write_header(const struct profile *profile, FILE *out);
void report_books_write_stats(const struct profile *profile, FILE *out);

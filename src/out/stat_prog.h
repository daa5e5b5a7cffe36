/*
 * What stat's lines say of a BPF program besides its counts: the method, its error, the hook and the
 * histogram.
 */
#pragma once

#include "out/stat_format.h"

/* Each does nothing for a row that is no program's. */

/* Ends a line of text. */
void stat_prog_add_mark(const struct stat_page *page, const struct stat_line *line);
/* Goes inside a JSON object. */
void stat_prog_add_keys(const struct stat_page *page, const struct stat_line *line);
/* In text and CSV, the lines that follow those of a count. */
void stat_prog_add_lines(const struct stat_page *page, const struct stat_line *line);

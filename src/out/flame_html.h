/* A flame graph as one HTML file that needs no network. The page's own sources are in web/. */
#pragma once

#include "model/diff.h"

/*
 * Holds every event, and opens on `event`. `title` names the recording. The caller checks `out` for errors.
 */
void flame_html_write(const struct profile *profile, u32 event, const char *title, FILE *out);
/* The same page, coloured by change. Sorts the flame. */
void flame_html_write_diff(struct diff *diff, FILE *out);

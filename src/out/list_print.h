/* The output of `tally list`, in perf's forms. */
#pragma once

#include "event/catalog.h"

/* With `details`, each event's encoding follows it. */
void list_print_text(const struct catalog *catalog, bool details, FILE *out);
void list_print_json(const struct catalog *catalog, FILE *out);
/* Only the names, between spaces, for a shell's completion. */
void list_print_names(const struct catalog *catalog, FILE *out);

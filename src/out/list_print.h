/* The output of `tally list`, in perf's forms. */
#pragma once

#include "event/catalog.h"

/* What follows each name in text. */
struct list_style {
	bool descriptions, long_descriptions;
	bool details; /* an event's encoding, or a metric's expression */
};

void list_print_text(const struct catalog *catalog, struct list_style style, FILE *out);
void list_print_json(const struct catalog *catalog, FILE *out);
/* Only the names, between spaces, for a shell's completion. */
void list_print_names(const struct catalog *catalog, FILE *out);

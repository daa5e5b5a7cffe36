/* The call chains under an entry of a report, in perf's four forms. */
#pragma once

#include "model/call_graph.h"

struct chain_printer {
	const struct chain_style *style;
	struct call_graph *graph;
	u64 whole;	       /* the event's period */
	const char *separator; /* between folded frames; NULL for ";" */
	bool omit_entry;       /* the row has just named the function that its chains start with */
	struct strbuf *out;

	/* These start as zero. */
	size_t printed; /* for all entries so far */
	size_t full_at; /* the length of `out` that would pass the limit */
};

/*
 * Builds the entry's graph and appends it. The threshold is a share of the period `scale`. Fails once the
 * printer's graphs pass a limit of size: with children, each stack is printed under each of its functions.
 */
MUST_CHECK struct error *chain_text_add(struct chain_printer *printer, const struct table_entry *entry,
					u64 scale);
/* Appends a name, made safe for a terminal. As in perf, a dot replaces any `separator` in it. */
void chain_text_add_field(struct strbuf *out, const char *text, const char *separator);

/* The call chains under an entry of a report, in perf's four forms. */
#pragma once

#include "model/call_graph.h"

enum chain_type {
	CHAIN_GRAPH,
	CHAIN_FLAT,
	CHAIN_FRACTAL,
	CHAIN_FOLDED,
	CHAIN_NONE,
};

enum chain_order {
	CHAIN_ORDER_DEFAULT, /* callers first with --children, else callees first */
	CHAIN_CALLER,
	CHAIN_CALLEE,
};

enum chain_value {
	CHAIN_PERCENT,
	CHAIN_PERIOD,
	CHAIN_COUNT,
};

struct chain_style {
	enum chain_type type;
	enum chain_order order;
	enum chain_key key;
	enum chain_value value;
	double threshold; /* in percent */
	u64 limit;	  /* of branches at each fork; 0 for none */
};

/* Changes what the words of -g, such as "fractal,2,caller", name. */
MUST_CHECK struct error *chain_style_parse(struct chain_style *style, const char *words);

struct chain_printer {
	const struct chain_style *style;
	struct call_graph *graph;
	u64 whole;	       /* the event's period */
	const char *separator; /* between folded frames; NULL for ";" */
	bool omit_entry;       /* the row has just named the function that its chains start with */
	struct strbuf *out;
};

/* Builds the entry's graph and appends it. The threshold is a share of the period `scale`. */
void chain_text_add(const struct chain_printer *printer, const struct table_entry *entry, u64 scale);
/* Appends a name, made safe for a terminal. As in perf, a dot replaces any `separator` in it. */
void chain_text_add_field(struct strbuf *out, const char *text, const char *separator);

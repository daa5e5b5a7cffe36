/* How call chains are merged and shown: what the words of `report -g` say. */
#pragma once

#include "base/error.h"

enum chain_key {
	CHAIN_BY_FUNCTION,
	CHAIN_BY_ADDRESS,
	CHAIN_BY_SOURCE_LINE,
};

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

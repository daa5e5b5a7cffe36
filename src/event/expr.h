/* Metric expressions in perf's grammar: parsed once, then evaluated for each owner. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum expr_name_kind {
	EXPR_VALUE,	   /* an event or another metric */
	EXPR_LITERAL,	   /* a fact of the machine, such as #num_cpus; the text has its # */
	EXPR_SOURCE_COUNT, /* source_count(EVENT): how many PMUs add up to it */
	EXPR_HAS_EVENT,	   /* has_event(EVENT) */
	EXPR_CPUID,	   /* strcmp_cpuid_str(ID): 1 on that model of CPU */
};

/* Something that an expression asks of its user. */
struct expr_name {
	enum expr_name_kind kind;
	char *text; /* without its backslashes; @ still stands for / */
};

struct expr {
	VEC(struct expr_name) names; /* each once, in order of appearance */
	VEC(struct expr_node) nodes; /* the last is the root */
};

MUST_CHECK struct error *expr_parse(const char *text, struct expr **out);
void expr_free(struct expr *expr);
DEFINE_AUTO(struct expr, expr_free)

/* The value of `names.items[name]`, or NAN if it is unknown. */
typedef double expr_lookup(const void *context, size_t name);

/*
 * NAN if the result rests on an unknown value or on a division by zero. Of an `if` whose condition is known,
 * only the chosen side is looked up, so a lookup that returns NAN for events learns which ones are needed.
 */
double expr_evaluate(const struct expr *expr, expr_lookup *lookup, const void *context);

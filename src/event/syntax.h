/*
 * The grammar of -e, without its meaning:
 *
 *   list   item,item...
 *   item   event | [NAME]{event,event...}[:MODIFIERS]
 *   event  NAME[:NAME][/term,term.../][[:]MODIFIERS] | mem:ADDRESS[/LENGTH][:ACCESS][/term.../][[:]MODIFIERS]
 *   term   NAME[=VALUE]
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWebR"

/* A word, and where it stands in the text that it came from. */
struct token {
	const char *text; /* NULL if it is absent */
	const char *source;
	size_t offset;
};

struct term {
	struct token key, value;
};
typedef VEC(struct term) term_list;

struct event_syntax {
	const char *typed; /* the whole event */
	struct token name;
	struct token second; /* after a colon: a tracepoint's name or a breakpoint's address */
	struct token length, access;
	bool has_slashes;
	term_list terms;
	struct token modifiers;
};

struct item_syntax {
	struct token group_name; /* absent without braces */
	VEC(struct event_syntax) events;
	struct token modifiers;
};

/* All zero is an empty one. It owns its tokens' text and borrows their source. */
struct syntax {
	VEC(struct item_syntax) items;
	term_list terms; /* of syntax_parse_terms() */
	strvec words;
};

MUST_CHECK struct error *syntax_parse_events(struct syntax *syntax, const char *text);
/* What stands between a PMU's slashes, as in the files that define its named events. */
MUST_CHECK struct error *syntax_parse_terms(struct syntax *syntax, const char *text);
void syntax_free(struct syntax *syntax);

/* An error whose remedy shows the source, with a caret under the token. */
ALLOCATES PRINTF_LIKE(2, 3) struct error *token_error(struct token token, const char *format, ...);
/* Adds a line below the caret. */
MUST_CHECK PRINTF_LIKE(2, 3) struct error *token_hint(struct error *err, const char *format, ...);
/* Adds the one of `known` that is most like `typed`, or if none is close the hint `otherwise`. */
MUST_CHECK struct error *token_suggest(struct error *err, const char *typed, const strvec *known,
				       const char *otherwise);
MUST_CHECK struct error *token_to_number(struct token token, u64 *out);

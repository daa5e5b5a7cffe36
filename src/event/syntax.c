#include "event/syntax.h"

#include <ctype.h>

#include "base/escape.h"
#include "base/text.h"

/* How much of a long list an error shows on each side of its caret. */
enum {
	SHOWN_AROUND_CARET = 48
};

struct scanner {
	struct syntax *syntax;
	const char *source;
	size_t offset;
};

struct error *token_error(struct token token, const char *format, ...)
{
	AUTO_STRBUF struct strbuf message = { 0 };
	AUTO_STRBUF struct strbuf shown = { 0 };
	size_t skipped = token.offset > SHOWN_AROUND_CARET ? token.offset - SHOWN_AROUND_CARET : 0;
	AUTO_FREE char *before = mem_string_n(token.source + skipped, token.offset - skipped);
	const char *rest = token.source + token.offset;
	AUTO_FREE char *after = mem_string_n(rest, strnlen(rest, SHOWN_AROUND_CARET));
	int column = 0;

	STRBUF_ADD_VARARGS(&message, format);
	strbuf_add(&shown, skipped ? "  ..." : "  ");
	escape_terminal(&shown, before);
	for (size_t i = 0; i < shown.length; i++)
		column += (shown.text[i] & 0xc0) != 0x80; /* not a UTF-8 continuation byte */
	escape_terminal(&shown, after);
	return error_remedy(error_new(EINVAL, "%s", message.text), "%s%s\n%*s^", shown.text,
			    rest[strlen(after)] ? "..." : "", column, "");
}

struct error *token_hint(struct error *err, const char *format, ...)
{
	AUTO_STRBUF struct strbuf hint = { 0 };

	STRBUF_ADD_VARARGS(&hint, format);
	return error_remedy(err, "%s\n%s", err->remedy, hint.text);
}

struct error *token_suggest(struct error *err, const char *typed, const strvec *known, const char *otherwise)
{
	struct nearest_name nearest = { .typed = typed };

	vec_for_each(name, known)
		nearest_name_offer(&nearest, *name);
	return nearest.best ? token_hint(err, "Did you mean %s?", nearest.best)
			    : token_hint(err, "%s", otherwise);
}

struct error *token_to_number(struct token token, u64 *out)
{
	if (text_to_u64(token.text, out))
		return NULL;
	return token_error(token, "'%s' is not a decimal or 0x number of at most 64 bits", token.text);
}

/* The next character that is not white space. */
static char peek(struct scanner *scanner)
{
	while (isspace((unsigned char)scanner->source[scanner->offset]))
		scanner->offset++;
	return scanner->source[scanner->offset];
}

static bool accept_char(struct scanner *scanner, char wanted)
{
	if (peek(scanner) != wanted)
		return false;
	scanner->offset++;
	return true;
}

static struct error *expected(struct scanner *scanner, const char *what)
{
	const char *where = peek(scanner) ? "" : " at the end";

	return token_error((struct token){ .source = scanner->source, .offset = scanner->offset },
			   "expected %s%s", what, where);
}

static struct token take(struct scanner *scanner, size_t length)
{
	vec_push(&scanner->syntax->words, mem_string_n(scanner->source + scanner->offset, length));
	scanner->offset += length;
	return (struct token){ vec_last(&scanner->syntax->words), scanner->source, scanner->offset - length };
}

/* The length of the name that comes next, which may also hold the characters `also`. */
static size_t name_length(struct scanner *scanner, const char *also)
{
	size_t length = 0;

	peek(scanner);
	for (const char *at = scanner->source + scanner->offset; *at; at++, length++)
		if (!isalnum((unsigned char)*at) && !strchr("_-.*?[]!", *at) && !strchr(also, *at))
			break;
	return length;
}

static struct error *scan_name(struct scanner *scanner, const char *also, const char *what, struct token *out)
{
	size_t length = name_length(scanner, also);

	if (!length)
		return expected(scanner, what);
	*out = take(scanner, length);
	return NULL;
}

static struct error *scan_value(struct scanner *scanner, struct token *out)
{
	if (!accept_char(scanner, '\''))
		return scan_name(scanner, ":", "a value", out);
	*out = take(scanner, strcspn(scanner->source + scanner->offset, "'"));
	if (!accept_char(scanner, '\''))
		return expected(scanner, "a closing quote");
	return *out->text ? NULL : token_error(*out, "expected a value");
}

static struct error *scan_terms(struct scanner *scanner, term_list *terms)
{
	do {
		struct term *term = vec_extend(terms, 1);

		TRY(scan_name(scanner, "", "a term", &term->key));
		if (accept_char(scanner, '='))
			TRY(scan_value(scanner, &term->value));
	} while (accept_char(scanner, ','));
	return NULL;
}

/* Takes a colon and a name, if the name is made of `letters` alone. */
static bool accept_letters(struct scanner *scanner, const char *letters, struct token *out)
{
	struct scanner ahead = *scanner;
	size_t length = accept_char(&ahead, ':') ? name_length(&ahead, "") : 0;

	if (!length || strspn(ahead.source + ahead.offset, letters) < length)
		return false;
	*scanner = ahead;
	*out = take(scanner, length);
	return true;
}

static struct error *scan_breakpoint(struct scanner *scanner, struct event_syntax *event)
{
	TRY(scan_name(scanner, "", "an address", &event->second));
	if (peek(scanner) == '/' && isdigit((unsigned char)scanner->source[scanner->offset + 1])) {
		scanner->offset++;
		TRY(scan_name(scanner, "", "a length", &event->length));
	}
	accept_letters(scanner, "rwx", &event->access);
	return NULL;
}

static struct error *scan_event_head(struct scanner *scanner, struct event_syntax *event)
{
	TRY(scan_name(scanner, "", "an event", &event->name));
	if (text_equal(event->name.text, "mem") && accept_char(scanner, ':'))
		return scan_breakpoint(scanner, event);
	if (!accept_letters(scanner, MODIFIER_LETTERS, &event->modifiers) && accept_char(scanner, ':'))
		return scan_name(scanner, "", "modifiers or a tracepoint's name", &event->second);
	return NULL;
}

static struct error *scan_event_tail(struct scanner *scanner, struct event_syntax *event)
{
	event->has_slashes = accept_char(scanner, '/');
	if (event->has_slashes && !accept_char(scanner, '/')) {
		TRY(scan_terms(scanner, &event->terms));
		if (!accept_char(scanner, '/'))
			return expected(scanner, "',' or a closing '/'");
	}
	if (accept_char(scanner, ':') || (event->has_slashes && name_length(scanner, "")))
		return scan_name(scanner, "", "modifiers", &event->modifiers);
	return NULL;
}

static struct error *scan_event(struct scanner *scanner, struct event_syntax *event)
{
	TRY(scan_event_head(scanner, event));
	if (!event->modifiers.text)
		TRY(scan_event_tail(scanner, event));
	size_t length = scanner->offset - event->name.offset;

	scanner->offset = event->name.offset;
	take(scanner, length);
	event->typed = text_trim(vec_last(&scanner->syntax->words));
	return NULL;
}

static struct error *scan_item(struct scanner *scanner, struct item_syntax *item)
{
	size_t length = name_length(scanner, "");

	if (scanner->source[scanner->offset + length] != '{')
		return scan_event(scanner, vec_extend(&item->events, 1));
	item->group_name = take(scanner, length);
	scanner->offset++;
	do
		TRY(scan_event(scanner, vec_extend(&item->events, 1)));
	while (accept_char(scanner, ','));
	if (!accept_char(scanner, '}'))
		return expected(scanner, "',' or a closing '}'");
	return accept_char(scanner, ':') ? scan_name(scanner, "", "modifiers", &item->modifiers) : NULL;
}

struct error *syntax_parse_events(struct syntax *syntax, const char *text)
{
	struct scanner scanner = { .syntax = syntax, .source = text };

	do
		TRY(scan_item(&scanner, vec_extend(&syntax->items, 1)));
	while (accept_char(&scanner, ','));
	return peek(&scanner) ? expected(&scanner, "',' between events") : NULL;
}

struct error *syntax_parse_terms(struct syntax *syntax, const char *text)
{
	struct scanner scanner = { .syntax = syntax, .source = text };

	TRY(scan_terms(&scanner, &syntax->terms));
	return peek(&scanner) ? expected(&scanner, "',' between terms") : NULL;
}

void syntax_free(struct syntax *syntax)
{
	vec_for_each(item, &syntax->items) {
		vec_for_each(event, &item->events)
			vec_free(&event->terms);
		vec_free(&item->events);
	}
	vec_free(&syntax->items);
	vec_free(&syntax->terms);
	strvec_free(&syntax->words);
}

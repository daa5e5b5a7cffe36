/* Appends to a JSON document, of which `out` holds at least the last character so far. */
#pragma once

#include "base/escape.h"
#include "out/number.h"

/* In a page of web/, where its data goes. */
#define JSON_PAGE_MARK "@DATA@"

/* Adds a comma unless this is the first member or element. */
static inline void json_separate(struct strbuf *out)
{
	char last = out->text[out->length - 1];

	if (last != '[' && last != '{')
		strbuf_add_char(out, ',');
}

/* Every `key` here is a word of our own, which needs no escaping... */
static inline void json_key(struct strbuf *out, const char *key)
{
	json_separate(out);
	strbuf_add_char(out, '"');
	strbuf_add(out, key);
	strbuf_add(out, "\":");
}

/* ...but for this one, which may come from a file. */
static inline void json_foreign_key(struct strbuf *out, const char *key)
{
	json_separate(out);
	escape_json(out, key);
	strbuf_add_char(out, ':');
}

/* NULL gives null. */
static inline void json_text(struct strbuf *out, const char *key, const char *text)
{
	json_key(out, key);
	if (text)
		escape_json(out, text);
	else
		strbuf_add(out, "null");
}

static inline void json_number(struct strbuf *out, const char *key, u64 number)
{
	json_key(out, key);
	number_add_whole(out, number, NULL);
}

static inline void json_number_if_known(struct strbuf *out, const char *key, u64 number, bool known)
{
	json_key(out, key);
	if (known)
		number_add_whole(out, number, NULL);
	else
		strbuf_add(out, "null");
}

static inline void json_open(struct strbuf *out, const char *key, char bracket)
{
	json_key(out, key);
	strbuf_add_char(out, bracket);
}

#include "base/escape.h"

/* The length of the UTF-8 character at `at`, or 0 if it is malformed, overlong or a surrogate. */
static size_t character_length(const unsigned char *at)
{
	if (at[0] < 0x80)
		return 1;
	if (at[0] < 0xc2 || at[0] > 0xf4)
		return 0;
	size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
	unsigned int least = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	unsigned int most = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

	if (at[1] < least || at[1] > most)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((at[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

/* C0, DEL and C1, all of which terminals act on. */
static bool is_control(const unsigned char *at)
{
	return at[0] < 0x20 || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0);
}

static bool is_special_in_json(const unsigned char *at)
{
	return is_control(at) || at[0] == '"' || at[0] == '\\' || at[0] == '<';
}

/* Copies well-formed characters up to the first that `stop` picks, and returns where it stopped. */
static inline const char *copy_until(struct strbuf *out, const char *text,
				     bool (*stop)(const unsigned char *))
{
	const unsigned char *at = (const unsigned char *)text;
	size_t length;

	while (*at && (length = *at < 0x80 ? 1 : character_length(at)) && !(stop && stop(at)))
		at += length;
	strbuf_add_bytes(out, text, (const char *)at - text);
	return (const char *)at;
}

void escape_terminal(struct strbuf *out, const char *text)
{
	while (*(text = copy_until(out, text, is_control)))
		strbuf_format(out, "\\x%02x", (unsigned char)*text++);
}

void escape_to_utf8(struct strbuf *out, const char *text)
{
	while (*(text = copy_until(out, text, NULL)))
		strbuf_format(out, "\\x%02x", (unsigned char)*text++);
}

void escape_json(struct strbuf *out, const char *text)
{
	strbuf_add_char(out, '"');
	while (*(text = copy_until(out, text, is_special_in_json))) {
		const unsigned char *at = (const unsigned char *)text;
		size_t length = character_length(at);

		if (!length)
			strbuf_format(out, "\\\\x%02x", at[0]);
		else if (at[0] == '"' || at[0] == '\\')
			strbuf_format(out, "\\%c", at[0]);
		else
			strbuf_format(out, "\\u%04x", at[length - 1]);
		text += MAX(length, 1);
	}
	strbuf_add_char(out, '"');
}

void escape_csv(struct strbuf *out, const char *text, const char *separator)
{
	if (!strpbrk(text, "\"\r\n") && !(*separator && strstr(text, separator))) {
		strbuf_add(out, text);
		return;
	}
	strbuf_add_char(out, '"');
	for (; *text; text++)
		strbuf_repeat(out, *text, *text == '"' ? 2 : 1);
	strbuf_add_char(out, '"');
}

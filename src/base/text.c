#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum {
	LONGEST_COMPARED_NAME = 128
};

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

char *text_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

u64 text_field(const char *text, const char *key)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		const char *rest = text_after(line, key);

		if (rest && *rest == ':')
			return strtoull(rest + 1, NULL, 10);
	}
	return 0;
}

char *text_lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

bool text_to_u64(const char *text, u64 *out)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	u64 value = strtoull(text, &end, text[0] == '0' && tolower((unsigned char)text[1]) == 'x' ? 16 : 10);

	if (errno || *end)
		return false;
	*out = value;
	return true;
}

void text_wrap(struct strbuf *out, const char *text, size_t indent, size_t width)
{
	const char *line_break = memrchr(strbuf_text(out), '\n', out->length);
	size_t column = line_break ? strlen(line_break + 1) : out->length;

	for (bool first = true; *(text += strspn(text, " ")); first = false) {
		size_t length = strcspn(text, " ");

		if (column && (first ? column + 2 > indent : column + 1 + length > width)) {
			strbuf_add_char(out, '\n');
			column = 0;
		}
		size_t gap = column < indent ? indent - column : column > 0;

		strbuf_repeat(out, ' ', (long)gap);
		strbuf_add_bytes(out, text, length);
		column += gap + length;
		text += length;
	}
	strbuf_add_char(out, '\n');
}

/* Insertions, deletions and changes needed to turn one into the other, ignoring case. */
static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
	size_t row[LONGEST_COMPARED_NAME + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			size_t changed =
				diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[b_length];
}

void nearest_name_offer(struct nearest_name *nearest, const char *name)
{
	size_t length = strlen(nearest->typed);

	if (length > LONGEST_COMPARED_NAME)
		return;
	size_t distance = edit_distance(name, nearest->typed, length);

	if (distance <= MAX(2, length / 3) && distance < length &&
	    (!nearest->best || distance < nearest->distance)) {
		nearest->best = name;
		nearest->distance = distance;
	}
}

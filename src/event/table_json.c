#include "event/table_json.h"

#include <ctype.h>

#include "base/text.h"

enum {
	MAX_DEPTH = 32,
	KEY_SLOTS = 256,
};

#define KEY_NAME(name) #name,
static const char keys[][24] = { TABLE_KEYS(KEY_NAME) };

struct reader {
	char *at;
	size_t line;
	table_records *records;
	u8 slots[KEY_SLOTS]; /* a hash table of the keys: one more than a key's number, or 0 */
};

/* The slot that holds the key, or the free one where it would go. */
static u8 *find_slot(struct reader *reader, const char *key, size_t length)
{
	size_t slot = (length * 31 + (size_t)(u8)key[0] * 7 + (u8)key[length / 2]) % KEY_SLOTS;

	while (reader->slots[slot] && !text_equal(keys[reader->slots[slot] - 1], key))
		slot = (slot + 1) % KEY_SLOTS;
	return &reader->slots[slot];
}

static char peek(struct reader *reader)
{
	char *at = reader->at;

	for (; *at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'; at++)
		reader->line += *at == '\n';
	reader->at = at;
	return *at;
}

static bool take(struct reader *reader, char wanted)
{
	if (peek(reader) != wanted)
		return false;
	reader->at++;
	return true;
}

static struct error *expected(const struct reader *reader, const char *what)
{
	return error_new(EINVAL, "line %zu is not JSON: expected %s%s", reader->line, what,
			 *reader->at ? "" : " before the end of the file");
}

static bool read_code_unit(const char *escape, u32 *unit)
{
	char digits[5] = { 0 };

	if (!text_after(escape, "\\u") || strspn(escape + 2, "0123456789abcdefABCDEF") < 4)
		return false;
	*unit = strtoul(memcpy(digits, escape + 2, 4), NULL, 16);
	return true;
}

static char *put_utf8(char *to, u32 code)
{
	int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);

	*to++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
	while (more--)
		*to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return to;
}

/* Takes the escape at the reader, and returns the end of what it wrote, or NULL. */
static char *read_escape(struct reader *reader, char *to)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = reader->at[1] ? strchr(letters, reader->at[1]) : NULL;
	u32 code, low;

	if (letter) {
		reader->at += 2;
		return put_utf8(to, meanings[letter - letters]);
	}
	if (!read_code_unit(reader->at, &code))
		return NULL;
	reader->at += 6;
	if (code >> 10 == 0xd800 >> 10 && read_code_unit(reader->at, &low) && low >> 10 == 0xdc00 >> 10) {
		code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
		reader->at += 6;
	}
	return put_utf8(to, code);
}

static struct error *read_string(struct reader *reader, char **text, size_t *length)
{
	if (!take(reader, '"'))
		return expected(reader, "a string");
	char *end = *text = reader->at;

	while (end) {
		size_t plain = strcspn(reader->at, "\"\\\n");

		if (end != reader->at)
			memmove(end, reader->at, plain);
		end += plain;
		reader->at += plain;
		if (*reader->at != '\\')
			break;
		end = read_escape(reader, end);
	}
	if (!end || *reader->at != '"')
		return expected(reader, end ? "a closing quote" : "an escape after the backslash");
	reader->at++;
	*end = '\0';
	*length = end - *text;
	return NULL;
}

/* A number, true, false or null. It moves back over the punctuation before it, to make room for its NUL. */
static struct error *read_word(struct reader *reader, char **text)
{
	size_t length = 0;

	while (isalnum((unsigned char)reader->at[length]) ||
	       (reader->at[length] && strchr("+-.", reader->at[length])))
		length++;
	if (!length)
		return expected(reader, "a value");
	char *word = memmove(reader->at - 1, reader->at, length);

	word[length] = '\0';
	reader->at += length;
	if (text_equal(word, "null") || text_equal(word, "false"))
		return NULL;
	*text = word;
	return text_equal(word, "true") || *word == '-' || isdigit((unsigned char)*word)
		       ? NULL
		       : expected(reader, "a value");
}

static struct error *read_value(struct reader *reader, int depth, char **text);

static struct error *read_member(struct reader *reader, int depth, struct table_record *record)
{
	char *key = NULL, *value = NULL;
	size_t length = 0;

	TRY(read_string(reader, &key, &length));
	if (!take(reader, ':'))
		return expected(reader, "':'");
	TRY(read_value(reader, depth + 1, &value));
	u8 known = *find_slot(reader, key, length);

	if (known)
		record->values[known - 1] = value ? text_trim(value) : NULL;
	return NULL;
}

static struct error *read_object(struct reader *reader, int depth)
{
	struct table_record record = { 0 };

	if (take(reader, '}'))
		return NULL;
	do
		TRY(read_member(reader, depth, &record));
	while (take(reader, ','));
	if (record.values[KEY_EventName] || record.values[KEY_MetricName] || record.values[KEY_ArchStdEvent])
		vec_push(reader->records, record);
	return take(reader, '}') ? NULL : expected(reader, "',' or '}'");
}

static struct error *read_array(struct reader *reader, int depth)
{
	char *ignored;

	if (take(reader, ']'))
		return NULL;
	do
		TRY(read_value(reader, depth + 1, &ignored));
	while (take(reader, ','));
	return take(reader, ']') ? NULL : expected(reader, "',' or ']'");
}

/* Sets *text only for a string, a number or true. */
static struct error *read_value(struct reader *reader, int depth, char **text)
{
	size_t length;

	if (depth > MAX_DEPTH)
		return error_new(EINVAL, "line %zu nests more than %d deep", reader->line, MAX_DEPTH);
	if (take(reader, '{'))
		return read_object(reader, depth);
	if (take(reader, '['))
		return read_array(reader, depth);
	if (!depth)
		return expected(reader, "'[' or '{'");
	return *reader->at == '"' ? read_string(reader, text, &length) : read_word(reader, text);
}

struct error *table_json_read(char *text, table_records *out)
{
	struct reader reader = { .at = text, .line = 1, .records = out };
	char *ignored;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		*find_slot(&reader, keys[i], strlen(keys[i])) = i + 1;
	TRY(read_value(&reader, 0, &ignored));
	return peek(&reader) ? expected(&reader, "the end of the file") : NULL;
}

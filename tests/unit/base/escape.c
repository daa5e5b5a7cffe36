#include "tests/unit/unit.h"
#include "tests/unit/random.h"

#include <jansson.h>

#include "base/escape.h"

/* Bytes at the edges of UTF-8's ranges, and those that each format gives a meaning. */
static char *random_name(void)
{
	static const char bytes[] =
		"a \"\\,;<\n\r\x1b\x7f\x80\x8f\x90\x9b\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff";
	struct strbuf name = { 0 };

	for (u64 length = random_below(8); length; length--)
		strbuf_add_char(&name, bytes[random_below(sizeof(bytes) - 1)]);
	return strbuf_take(&name);
}

static char *escaped(void (*escape)(struct strbuf *, const char *), const char *text)
{
	struct strbuf out = { 0 };

	escape(&out, text);
	return strbuf_take(&out);
}

/* By jansson's judgement. */
static bool is_utf8(const char *text)
{
	json_auto_t *string = json_string(text);

	return string != NULL;
}

static void only_malformed_utf8_is_changed(void **state)
{
	for (int round = 0; round < 50000; round++) {
		AUTO_FREE char *name = random_name();
		AUTO_FREE char *text = escaped(escape_to_utf8, name);

		assert_true(is_utf8(text));
		assert_int_equal(strcmp(text, name) == 0, is_utf8(name));
	}
}

static void json_reads_back_and_cannot_end_a_script(void **state)
{
	for (int round = 0; round < 20000; round++) {
		AUTO_FREE char *name = random_name();
		AUTO_FREE char *json = escaped(escape_json, name);
		AUTO_FREE char *expected = escaped(escape_to_utf8, name);
		json_auto_t *read = json_loads(json, JSON_DECODE_ANY, NULL);

		assert_non_null(read);
		assert_string_equal(json_string_value(read), expected);
		assert_null(strchr(json, '<'));
	}
}

static void a_terminal_gets_no_control_characters(void **state)
{
	AUTO_FREE char *example = escaped(escape_terminal, "n\xc3\xa9\x1b[2J\xc2\x9b");

	assert_string_equal(example, "n\xc3\xa9\\x1b[2J\\xc2\\x9b");
	for (int round = 0; round < 20000; round++) {
		AUTO_FREE char *name = random_name();
		AUTO_FREE char *text = escaped(escape_terminal, name);

		assert_true(is_utf8(text));
		for (const u8 *at = (const u8 *)text; *at; at++)
			assert_false(*at < 0x20 || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0));
	}
}

static void csv_is_quoted_only_where_it_must_be(void **state)
{
	static const char *const examples[][3] = {
		{ "plain text", ",", "plain text" },
		{ "a,b", ",", "\"a,b\"" },
		{ "a,b", ";", "a,b" },
		{ "a\"b", ",", "\"a\"\"b\"" },
		{ "a\nb", ",", "\"a\nb\"" },
		{ "a::b", "::", "\"a::b\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		AUTO_STRBUF struct strbuf out = { 0 };

		escape_csv(&out, examples[i][0], examples[i][1]);
		assert_string_equal(out.text, examples[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_malformed_utf8_is_changed),
		cmocka_unit_test(json_reads_back_and_cannot_end_a_script),
		cmocka_unit_test(a_terminal_gets_no_control_characters),
		cmocka_unit_test(csv_is_quoted_only_where_it_must_be),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

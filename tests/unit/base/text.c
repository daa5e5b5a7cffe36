#include "tests/unit/unit.h"
#include "tests/unit/random.h"

#include "base/text.h"

static void numbers_read_back(void **state)
{
	for (int round = 0; round < 5000; round++) {
		u64 value = random_u64() >> random_below(64), read;
		AUTO_FREE char *text =
			mem_format(round % 3 ? round % 3 == 1 ? "%llu" : "0%llu" : "0x%llx", value);

		assert_true(text_to_u64(text, &read));
		assert_int_equal(read, value);
	}
}

static void only_whole_numbers_that_fit_are_read(void **state)
{
	static const char *const texts[] = { "",   "-1",  "+1",
					     " 1", "1 ",  "1k",
					     "0x", "1.5", "18446744073709551616" };
	u64 value;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_false(text_to_u64(texts[i], &value));
}

static void ends_are_found_and_trimmed(void **state)
{
	char padded[] = " \ta b\r\n", blank[] = " \n";

	assert_string_equal(text_trim(padded), "a b");
	assert_string_equal(text_trim(blank), "");
	assert_string_equal(text_after("no-scale", "no-"), "scale");
	assert_null(text_after("no", "no-"));
	assert_true(text_ends_with("a.unit", ".unit"));
	assert_false(text_ends_with("unit", ".unit"));
}

static const char *nearest(const char *typed)
{
	static const char *const names[] = { "instructions", "cycles", "page-faults", "stat", "list" };
	struct nearest_name search = { .typed = typed };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		nearest_name_offer(&search, names[i]);
	return search.best ?: "";
}

static void one_slip_leads_back_to_the_name(void **state)
{
	const char *name = "page-faults";

	for (int round = 0; round < 500; round++) {
		int at = (int)random_below(strlen(name));
		AUTO_FREE char *typed = mem_format("%.*s%s%s", at, name, random_below(2) ? "x" : "",
						   name + at + random_below(2));

		assert_string_equal(nearest(typed), name);
	}
	assert_string_equal(nearest("CYCLES"), "cycles");
	assert_string_equal(nearest("record"), "");
	assert_string_equal(nearest(""), "");
}

static void words_wrap_under_their_column(void **state)
{
	AUTO_STRBUF struct strbuf out = { 0 };

	strbuf_add(&out, "-a");
	text_wrap(&out, "one two  three unbreakable-word x", 4, 12);
	strbuf_add(&out, "--long");
	text_wrap(&out, "four", 4, 12);
	assert_string_equal(out.text,
			    "-a  one two\n    three\n    unbreakable-word\n    x\n--long\n    four\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_read_back),
		cmocka_unit_test(only_whole_numbers_that_fit_are_read),
		cmocka_unit_test(ends_are_found_and_trimmed),
		cmocka_unit_test(one_slip_leads_back_to_the_name),
		cmocka_unit_test(words_wrap_under_their_column),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

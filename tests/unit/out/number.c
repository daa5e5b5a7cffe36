#include "out/number.h"

#include "tests/unit/unit.h"

static void expect_fixed(double value, int decimals, const struct number_style *style, const char *expected)
{
	AUTO_STRBUF struct strbuf out = {};

	number_add_fixed(&out, value, decimals, style);
	assert_string_equal(out.text, expected);
}

static void agrees_with_printf(void **state)
{
	srand48(1);
	for (int i = 0; i < 20000; i++) {
		double value = drand48() * (double)(1ULL << (i % 30)) + 1;
		AUTO_FREE char *expected = mem_format("%.*f", i % 7, i % 2 ? value : -value);

		expect_fixed(i % 2 ? value : -value, i % 7, NULL, expected);
	}
}

static void handles_the_edges(void **state)
{
	AUTO_STRBUF struct strbuf out = {};

	expect_fixed(9.999, 2, NULL, "10.00");
	expect_fixed(-0.001, 2, NULL, "0.00");
	expect_fixed(1e20, 1, NULL, "100000000000000000000.0");
	number_add_whole(&out, UINT64_MAX, NULL);
	strbuf_add_char(&out, ' ');
	number_add_seconds(&out, 12000000345, NULL);
	assert_string_equal(out.text, "18446744073709551615 12.000000345");
}

static void groups_digits_as_a_locale_says(void **state)
{
	expect_fixed(1234567.891, 2, &(struct number_style){ ",", ".", "\3\3" }, "1.234.567,89");
	expect_fixed(123456789, 0, &(struct number_style){ ".", ",", "\3\2" }, "12,34,56,789");
	expect_fixed(123456789, 0, &(struct number_style){ ".", ",", "\3\377" }, "123456,789");
	expect_fixed(999, 0, &(struct number_style){ ".", ",", "\3" }, "999");
	expect_fixed(1000, 0, &(struct number_style){ ".", ",", "" }, "1000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_printf),
		cmocka_unit_test(handles_the_edges),
		cmocka_unit_test(groups_digits_as_a_locale_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

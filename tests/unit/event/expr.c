#include "event/expr.h"

#include <math.h>

#include "base/strbuf.h"
#include "base/text.h"
#include "tests/unit/unit.h"

static const struct {
	enum expr_name_kind kind;
	const char *text;
	double value;
} known[] = {
	{ EXPR_VALUE, "a", 6 },
	{ EXPR_VALUE, "l1d.replacement", 2e9 },
	{ EXPR_VALUE, "duration_time", 4 },
	{ EXPR_VALUE, "cpu@event=0x3c,umask=1@:u", 7 },
	{ EXPR_VALUE, "topdown-retiring", 9 },
	{ EXPR_VALUE, "4k_walks", 11 },
	{ EXPR_VALUE, "iffy", 13 },
	{ EXPR_LITERAL, "#smt_on", 1 },
	{ EXPR_SOURCE_COUNT, "a", 3 },
	{ EXPR_HAS_EVENT, "a", 1 },
	{ EXPR_HAS_EVENT, "unknown", 0 },
	{ EXPR_CPUID, "0x410fd493", 1 },
};

struct lookup {
	const struct expr *expr;
	struct strbuf *asked;
};

static double look_up(const void *context, size_t index)
{
	const struct lookup *lookup = context;
	const struct expr_name *name = &lookup->expr->names.items[index];

	strbuf_format(lookup->asked, "[%s]", name->text);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].kind == name->kind && text_equal(known[i].text, name->text))
			return known[i].value;
	return NAN;
}

static double evaluate(const char *text, struct strbuf *asked)
{
	AUTO(expr_free) struct expr *expr = NULL;

	assert_ok(expr_parse(text, &expr));
	return expr_evaluate(expr, look_up, &(struct lookup){ expr, asked });
}

static void gives_known_values(void **state)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "1 + 2 * 3", 7 },
		{ "(1+2)*3", 9 },
		{ "8 - 2 - 1", 5 },
		{ "8 / 2 / 2", 2 },
		{ "7 % 4", 3 },
		{ "1 - -a", 7 },
		{ "1.5e3 + .5 + 2. + 25e-1", 1505 },
		{ "1 | 0 & 0", 1 },
		{ "1 ^ 1 | 0", 0 },
		{ "2 ^ 0", 1 },
		{ "1 + 1 > 1 & 2 < 3", 1 },
		{ "min(a, 2) + max(a, 2)", 8 },
		{ "d_ratio(a, 0) + d_ratio(a, 4)", 1.5 },
		{ "1 if 0 else 2 if 0 else 3", 3 },
		{ "1 + 1 if a > 5 else 0", 2 },
		{ "64 * l1d.replacement / 1e9 / duration_time", 32 },
		{ "cpu@event\\=0x3c\\,umask\\=1@:u + topdown\\-retiring-a", 10 },
		{ "4k_walks + iffy", 24 },
		{ "a / 2 if #smt_on else a", 3 },
		{ "a / source_count(a)", 2 },
		{ "unknown if has_event(unknown) else has_event( a )", 1 },
		{ "strcmp_cpuid_str(0x410fd493)", 1 },
		{ "unknown | 1", 1 },
		{ "0 & unknown", 0 },
		{ "2 if unknown else 2", 2 },
		{ "a / 0", NAN },
		{ "a % 0.5", NAN },
		{ "NaN", NAN },
		{ "0 * unknown", NAN },
		{ "unknown > 1", NAN },
		{ "max(unknown, 1)", NAN },
		{ "1 if unknown else 2", NAN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_STRBUF struct strbuf asked = {};
		double value = evaluate(cases[i].text, &asked);

		if (isnan(cases[i].value) ? !isnan(value) : value != cases[i].value)
			fail_msg("%s gave %g", cases[i].text, value);
	}
}

static void looks_up_only_the_side_that_can_be_chosen(void **state)
{
	AUTO_STRBUF struct strbuf settled = {};
	AUTO_STRBUF struct strbuf open = {};

	evaluate("x if #smt_on else y", &settled);
	assert_string_equal(settled.text, "[#smt_on][x]");
	evaluate("x if z else y", &open);
	assert_string_equal(open.text, "[z][x][y]");
}

static void errors_give_the_column(void **state)
{
	struct expr *expr;

	assert_fails(expr_parse("", &expr), "expected a number, a name or '(' at column 1");
	assert_fails(expr_parse("a + * 2", &expr), "at column 5");
	assert_fails(expr_parse("(a + 2", &expr), "expected ')' at column 7");
	assert_fails(expr_parse("a b", &expr), "expected an operator at column 3");
	assert_fails(expr_parse("a $ b", &expr), "expected an operator");
	assert_fails(expr_parse("a if b", &expr), "expected 'else'");
	assert_fails(expr_parse("min(a)", &expr), "expected ','");
	assert_fails(expr_parse("has_event()", &expr), "at column 11");
}

static void refuses_what_would_overflow_the_stack(void **state)
{
	static const char *const repeated[] = { "(", "1+", "1 if 1 else ", "min(" };

	for (size_t i = 0; i < ARRAY_SIZE(repeated); i++) {
		AUTO_STRBUF struct strbuf text = {};
		struct expr *expr;

		for (int copy = 0; copy < 100000; copy++)
			strbuf_add(&text, repeated[i]);
		assert_fails(expr_parse(text.text, &expr), "nests too deeply");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_known_values),
		cmocka_unit_test(looks_up_only_the_side_that_can_be_chosen),
		cmocka_unit_test(errors_give_the_column),
		cmocka_unit_test(refuses_what_would_overflow_the_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

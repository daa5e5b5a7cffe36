#include "target/cgroup_pattern.h"

#include "tests/unit/unit.h"

static bool matches(const char *text, const char *path)
{
	AUTO_VALUE(cgroup_pattern_free) struct cgroup_pattern pattern = { 0 };

	assert_ok(cgroup_pattern_parse(text, &pattern));
	return cgroup_pattern_matches(&pattern, path);
}

static void names_stay_names(void **state)
{
	AUTO_VALUE(cgroup_pattern_free) struct cgroup_pattern pattern = { 0 };

	assert_ok(cgroup_pattern_parse("a.slice,,b,a.slice", &pattern));
	assert_null(pattern.compiled);
	assert_int_equal(pattern.items.count, 3);
	assert_string_equal(pattern.items.items[1], "/");
}

static void expressions_are_basic_and_unanchored(void **state)
{
	assert_true(matches("steady,churn.*", "jobs/steady/1"));
	assert_false(matches("^steady", "jobs/steady"));
	assert_true(matches("^a\\|^b", "b"));
	assert_false(matches("a|b", "b"));
	assert_true(matches(".*", "/") && matches("^a,", "/"));
	assert_false(matches("^a,", "b") || matches("/.*", "/"));
}

static void commas_in_brackets_do_not_split(void **state)
{
	assert_true(matches("^g[0-9]\\{1,2\\}$,^z", "g12"));
	assert_false(matches("^g[0-9]\\{1,2\\}$,^z", "g123"));
	assert_true(matches("^a[][:digit:],]b,^z", "a,b") && matches("^a\\[,^z]", "z]"));
}

static void a_bad_expression_is_named(void **state)
{
	struct cgroup_pattern pattern;

	assert_fails(cgroup_pattern_parse("a.*,b[", &pattern), "'b[' is not a regular expression");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_stay_names),
		cmocka_unit_test(expressions_are_basic_and_unanchored),
		cmocka_unit_test(commas_in_brackets_do_not_split),
		cmocka_unit_test(a_bad_expression_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

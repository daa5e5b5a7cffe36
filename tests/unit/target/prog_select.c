#include "tests/unit/unit.h"

#include "target/prog_select.h"

static bool selects(const char *text, struct prog prog)
{
	AUTO_VALUE(prog_selection_free) prog_selection selection = { 0 };
	bool found = false;

	assert_ok(prog_selection_parse(&(strvec){ (char *[]){ (char *)text }, 1, 1 }, &selection));
	vec_for_each(selector, &selection)
		found |= prog_selector_matches(selector, &prog);
	return found;
}

static void sixteen_digits_are_a_tag_and_fewer_an_id(void **state)
{
	struct prog prog = { .id = 254, .name = "", .tag = "0000000000000254" };

	assert_true(selects("7, 254\r\n", prog));
	assert_false(selects("25", prog));
	assert_false(selects("4294967550", prog)); /* 254 more than 2^32 */
	prog.id = 1;
	assert_true(selects("0000000000000254", prog));
	assert_true(selects("A04F5EEF06A7F555", (struct prog){ .name = "", .tag = "a04f5eef06a7f555" }));
}

static void only_a_program_without_btf_answers_to_the_start_of_a_name(void **state)
{
	assert_true(selects("count_incoming_packets", (struct prog){ .name = "count_incoming_" }));
	assert_false(
		selects("count_incoming_packets", (struct prog){ .name = "count_incoming_", .function = 1 }));
	assert_false(selects("count_incoming", (struct prog){ .name = "count" }));
}

static void own_programs_must_be_asked_for(void **state)
{
	struct prog own = { .name = "tally_switch", .function = 1 };

	assert_false(selects("all", own));
	assert_false(selects("*_switch", own));
	assert_true(selects("tally*", own));
	assert_true(selects("tally_switch", own));
	assert_true(selects("all", (struct prog){ .name = "" }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sixteen_digits_are_a_tag_and_fewer_an_id),
		cmocka_unit_test(only_a_program_without_btf_answers_to_the_start_of_a_name),
		cmocka_unit_test(own_programs_must_be_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "model/neighbours.h"

#include "tests/unit/made_up_profile.h"
#include "tests/unit/unit.h"

static void assert_list(const struct profile *profile, const neighbour_list *list, const char *expected)
{
	AUTO_STRBUF struct strbuf text = { 0 };

	vec_for_each(neighbour, list) {
		if (neighbour->frame < FOREST_UNFINISHED)
			profile_frame_name(profile, neighbour->frame, &text);
		strbuf_format(&text, "=%llu ", neighbour->amount.samples);
	}
	assert_string_equal(strbuf_text(&text), expected);
}

static void a_sample_counts_once_for_each_neighbour_under_recursion(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();
	AUTO_VALUE(neighbours_free) struct neighbours found = { 0 };

	made_up_stack(profile, "cpu-clock", "", "app;main;walk;walk;walk", 1);
	made_up_stack(profile, "cpu-clock", "", "app;main;walk;visit;step;walk;visit;step;walk;leaf;deep",
		      10);
	made_up_stack(profile, "cpu-clock", "", "app;walk;leaf", 100);
	made_up_stack(profile, "cpu-clock", "", "app;main;leaf", 1000);
	made_up_stack(profile, "page-faults", "", "app;other;walk", 10000);
	neighbours_find(&found, profile, 0, function_lasting_id(profile, made_up_frame(profile, "walk")));
	assert_int_equal(found.total.samples, 111);
	assert_int_equal(found.self.samples, 1);
	assert_list(profile, &found.callers, "=100 main=11 step=10 walk=1 ");
	assert_list(profile, &found.callees, "leaf=110 visit=10 walk=1 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_counts_once_for_each_neighbour_under_recursion),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

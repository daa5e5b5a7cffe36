#include "model/diff.h"

#include "tests/unit/made_up_profile.h"
#include "tests/unit/unit.h"

#define MS 1e6

struct fixture {
	struct profile *before, *after;
	struct diff diff;
};

static int set_up(void **state)
{
	struct fixture *fixture = NEW(struct fixture);

	fixture->before = profile_new();
	fixture->after = profile_new();
	fixture->diff.sides[DIFF_BEFORE] = (struct diff_side){ .path = "a.data", .profile = fixture->before };
	fixture->diff.sides[DIFF_AFTER] = (struct diff_side){ .path = "b.data", .profile = fixture->after };
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	diff_free(&fixture->diff);
	profile_free(fixture->before);
	profile_free(fixture->after);
	free(fixture);
	return 0;
}

static void add_both(struct fixture *fixture, const char *container, const char *stack, u64 before, u64 after)
{
	if (before)
		made_up_stack(fixture->before, "cpu-clock", container, stack, before);
	if (after)
		made_up_stack(fixture->after, "cpu-clock", container, stack, after);
}

/* `expected` has "CONTAINER/FUNCTION BEFORE AFTER" in ms for each row, and a ~ for noise. */
static void expect_rows(struct fixture *fixture, bool children, const char *expected)
{
	struct diff *diff = &fixture->diff;
	AUTO_STRBUF struct strbuf rows = {};

	assert_ok(diff_match(diff, NULL));
	diff_add_rows(diff, children);
	vec_for_each(row, &diff->rows)
		strbuf_format(&rows, "%s/%s %g %g%s\n", flame_text(&diff->flame, row->container),
			      flame_text(&diff->flame, row->function), row->change.value[DIFF_BEFORE] / MS,
			      row->change.value[DIFF_AFTER] / MS, row->change.is_noise ? " ~" : "");
	assert_string_equal(strbuf_text(&rows), expected);
}

static void real_changes_come_before_noise(void **state)
{
	add_both(*state, "", "app;main;steady", 10000, 10300);
	add_both(*state, "", "app;main;slower", 100, 200);
	add_both(*state, "", "app;main;gone", 50, 0);
	add_both(*state, "", "app;main;rare", 0, 3);
	expect_rows(*state, false, "/slower 100 200\n/gone 50 0\n/steady 10000 10300 ~\n/rare 0 3 ~\n");
}

static void matches_across_a_restart_and_a_rebuild(void **state)
{
	add_both(*state, "prod/shop-1/web", "node-17;main;JS:~hash /x.js:3:1", 400, 0);
	add_both(*state, "prod/shop-2/web", "node-52;start;JS:*hash /x.js:9:1", 0, 400);
	add_both(*state, "batch", "node;JS:*hash /x.js:9:1", 100, 500);
	expect_rows(*state, false, "batch/hash /x.js 100 500\nprod/web/hash /x.js 400 400 ~\n");
}

static void children_count_recursion_once(void **state)
{
	add_both(*state, "main", "app;main;walk;walk;walk", 100, 300);
	add_both(*state, "main", "app;main", 100, 200);
	expect_rows(*state, true, "main/main 200 500\nmain/walk 100 300\n");
}

static void more_work_at_the_same_cost_is_no_change(void **state)
{
	struct fixture *fixture = *state;

	fixture->diff.sides[DIFF_BEFORE].units = 100;
	fixture->diff.sides[DIFF_AFTER].units = 200;
	add_both(fixture, "", "app;same", 1000, 2000);
	add_both(fixture, "", "app;cheaper", 1000, 1000);
	expect_rows(fixture, false, "/cheaper 10 5\n/same 10 10 ~\n");
}

static void cycles_at_a_rate_compare_with_a_clock(void **state)
{
	struct fixture *fixture = *state;

	profile_add_event(
		fixture->before, "cycles",
		&(struct perf_event_attr){ .size = PERF_ATTR_SIZE_VER0, .freq = 1, .sample_freq = 100 });
	made_up_stack(fixture->before, "cycles", "", "app;work", 50);
	add_both(fixture, "", "app;work", 0, 500);
	expect_rows(fixture, false, "/work 500 500 ~\n");
	assert_true(fixture->diff.sides[DIFF_BEFORE].estimated);
}

static void needs_an_event_in_common(void **state)
{
	struct fixture *fixture = *state;

	made_up_stack(fixture->before, "cpu-clock", "", "app;work", 1);
	made_up_stack(fixture->after, "page-faults", "", "app;work", 1);
	assert_fails(diff_match(&fixture->diff, NULL), "a.data has cpu-clock.\nb.data has page-faults.");
	made_up_stack(fixture->before, "page-faults", "", "app;work", 1);
	assert_fails(diff_match(&fixture->diff, "cpu-clock"), "do not both have the event 'cpu-clock'");
	assert_ok(diff_match(&fixture->diff, NULL));
	assert_int_equal(fixture->diff.sides[DIFF_BEFORE].event, 1);
}

static void two_samplings_of_one_load_differ_by_noise(void **state)
{
	struct fixture *fixture = *state;
	size_t real = 0;

	srand48(7);
	for (int i = 0; i < 40000; i++) {
		AUTO_FREE char *stack = mem_format("app;f%d", (int)(400 * drand48() * drand48()));

		add_both(fixture, "", stack, i % 2, !(i % 2));
	}
	assert_ok(diff_match(&fixture->diff, NULL));
	diff_add_rows(&fixture->diff, false);
	vec_for_each(row, &fixture->diff.rows)
		real += !row->change.is_noise;
	assert_in_range(fixture->diff.rows.count, 350, 400);
	assert_in_range(real, 0, 4);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(real_changes_come_before_noise),
		TEST(matches_across_a_restart_and_a_rebuild),
		TEST(children_count_recursion_once),
		TEST(more_work_at_the_same_cost_is_no_change),
		TEST(cycles_at_a_rate_compare_with_a_clock),
		TEST(needs_an_event_in_common),
		TEST(two_samplings_of_one_load_differ_by_noise),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "out/folded.h"

#include "tests/unit/made_up_profile.h"
#include "tests/unit/unit.h"

static void expect_folded(const struct profile *profile, u32 event, const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	folded_write(profile, event, out);
	fclose(out);
	assert_string_equal(text, expected);
}

static void merges_and_sorts_one_events_stacks(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();

	made_up_stack(profile, "cpu-clock", "a", "web;main;parse", 3);
	made_up_stack(profile, "cpu-clock", "", "db;main;parse;k_read", 2);
	made_up_stack(profile, "cpu-clock", "b", "web;main;parse", 4);
	made_up_stack(profile, "cpu-clock", "", "web;main;close", 5);
	made_up_stack(profile, "cpu-clock", "", "web;main", 1);
	made_up_stack(profile, "cpu-clock", "", "idle", 6);
	made_up_stack(profile, "page-faults", "", "web;main;touch", 9);
	made_up_event(profile, "none");
	expect_folded(
		profile, 0,
		"db;main;parse;k_read 2\nidle;[unknown] 6\nweb;main 1\nweb;main;close 5\nweb;main;parse 7\n");
	expect_folded(profile, 1, "web;main;touch 9\n");
	expect_folded(profile, 2, "");
}

static void a_name_stays_one_frame(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();
	struct label comm = label_text(profile, LABEL_COMM, "a;b\n 1");

	profile_add(profile, profile_stack_push(profile, 0, made_up_frame(profile, "sum<[u8; 4]>")),
		    profile_labels(profile, &comm, 1), made_up_event(profile, "cpu-clock"), 2, 2);
	expect_folded(profile, 0, "a:b\\x0a 1;sum<[u8: 4]> 2\n");
}

static void inlined_functions_are_frames(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();
	u32 frame = made_up_frame(profile, "outer");
	struct profile_line lines[] = { { .function = profile_function(profile, "inner", NULL, 0) },
					{ .function = profile_function(profile, "middle", NULL, 0) },
					{ .function = profile->frames.items[frame].function } };

	profile_set_lines(profile, frame, lines, ARRAY_SIZE(lines));
	profile_add(profile, profile_stack_push(profile, 0, frame), 0, made_up_event(profile, "cpu-clock"), 1,
		    1);
	expect_folded(profile, 0, "outer;middle;inner 1\n");
}

static void waits_are_weighed_by_time_and_cut_stacks_are_marked(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();
	struct label labels[] = { label_text(profile, LABEL_COMM, "db"),
				  label_text(profile, LABEL_STATE, "disk"),
				  label_text(profile, LABEL_UNFINISHED, "too deep") };

	profile_add(profile, profile_stack_push(profile, 0, made_up_frame(profile, "sync")),
		    profile_labels(profile, labels, ARRAY_SIZE(labels)),
		    made_up_event(profile, OFF_CPU_EVENT), 2, 7000);
	expect_folded(profile, 0, "db;[disk];[unfinished];sync 7000\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merges_and_sorts_one_events_stacks),
		cmocka_unit_test(a_name_stays_one_frame),
		cmocka_unit_test(inlined_functions_are_frames),
		cmocka_unit_test(waits_are_weighed_by_time_and_cut_stacks_are_marked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "model/merge.h"

#include "model/branches.h"
#include "out/folded.h"
#include "tests/unit/made_up_profile.h"
#include "tests/unit/seeded_profile.h"
#include "tests/unit/unit.h"

static char *folded(const struct profile *profile, u32 event)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	folded_write(profile, event, out);
	fclose(out);
	return text;
}

static void assert_folded(const struct profile *profile, u32 event, const char *expected)
{
	AUTO_FREE char *text = folded(profile, event);

	assert_string_equal(text, expected);
}

static void adds_rows_and_books_by_the_names_of_events(void **state)
{
	AUTO(profile_free) struct profile *first = profile_new(), *second = profile_new();

	made_up_stack(first, "cpu-clock", "", "app;main;parse", 3);
	made_up_stack(second, "page-faults", "", "app;main;grow", 7);
	made_up_stack(second, "cpu-clock", "", "app;main;print", 2);
	made_up_stack(second, "cpu-clock", "", "app;main;parse", 1);
	first->start_time = 20;
	second->start_time = first->duration = second->duration = 10;
	second->events.items[1].lost[LOSS_RING_FULL] = 4;
	second->events.items[1].due = 7;
	profile_merge(first, second);

	assert_folded(first, 0, "app;main;parse 4\napp;main;print 2\n");
	assert_folded(first, 1, "app;main;grow 7\n");
	assert_int_equal(first->events.items[0].lost[LOSS_RING_FULL], 4);
	assert_int_equal(first->events.items[0].due, 10);
	assert_int_equal(first->events.items[1].due, 0);
	assert_int_equal(first->start_time, 10);
	assert_int_equal(first->duration, 20);
}

/* Each profile gives its first function the same address, as JIT code and rebuilt files do. */
static void keeps_apart_functions_in_one_place(void **state)
{
	AUTO(profile_free) struct profile *first = profile_new(), *second = profile_new();

	made_up_stack(first, "cpu-clock", "", "app;old", 1);
	made_up_stack(second, "cpu-clock", "", "app;new", 1);
	assert_int_equal(first->frames.items[1].offset, second->frames.items[1].offset);
	profile_merge(first, second);
	assert_folded(first, 0, "app;new 1\napp;old 1\n");
}

static void copies_branches(void **state)
{
	AUTO(profile_free) struct profile *sum = profile_new(), *part = profile_new();

	made_up_frame(part, "unused");
	branches_add(part, &(struct profile_branch){ .from = made_up_frame(part, "caller"),
						     .to = made_up_frame(part, "callee"),
						     .event = made_up_event(part, "cpu-clock"),
						     .count = 5 });
	profile_merge(sum, part);
	profile_merge(sum, part);
	AUTO_STRBUF struct strbuf name = { 0 };

	assert_int_equal(sum->frames.count, 3);
	assert_int_equal(sum->branches.count, 1);
	assert_int_equal(sum->branches.items[0].count, 10);
	profile_frame_name(sum, sum->branches.items[0].to, &name);
	assert_string_equal(name.text, "callee");
}

static struct profile *seeded(size_t rows)
{
	struct profile *profile = profile_new();

	made_up_event(profile, "cpu-clock");
	seeded_fill(profile, rows, 2000, 60);
	return profile;
}

static void a_copy_has_the_same_stacks(void **state)
{
	AUTO(profile_free) struct profile *original = seeded(2000), *copy = profile_new();
	AUTO_FREE char *expected = folded(original, 0);

	profile_merge(copy, original);
	assert_folded(copy, 0, expected);
	assert_int_equal(copy->events.items[0].unfinished, original->events.items[0].unfinished);
}

static void distinct_stacks_stay_within_the_limit_and_keep_their_totals(void **state)
{
	AUTO(profile_free) struct profile *sum = profile_new();
	size_t limit = 400000;
	u64 samples = 0, period = 0;

	for (int round = 0; round < 10; round++) {
		AUTO(profile_free) struct profile *part = seeded(3000);

		samples += part->events.items[0].samples;
		period += part->events.items[0].period;
		profile_merge_within(sum, part, limit);
	}
	assert_in_range(profile_bytes(sum), limit * 3 / 4, limit + 2000);
	assert_int_equal(sum->events.items[0].samples, samples);
	assert_int_equal(sum->events.items[0].period, period);
	assert_in_range(sum->events.items[0].unfinished, samples / 2, samples - 1);
	assert_string_equal(profile_label_text(sum, vec_last(&sum->rows).labels, LABEL_UNFINISHED),
			    MERGE_FULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(adds_rows_and_books_by_the_names_of_events),
		cmocka_unit_test(keeps_apart_functions_in_one_place),
		cmocka_unit_test(copies_branches),
		cmocka_unit_test(a_copy_has_the_same_stacks),
		cmocka_unit_test(distinct_stacks_stay_within_the_limit_and_keep_their_totals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

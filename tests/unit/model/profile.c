#include "tests/unit/unit.h"

#include "model/profile.h"
#include "tests/unit/random.h"

/* The first stacks come in order, and take the path that needs no look-ups. */
static void a_stack_has_one_number_however_it_is_added(void **state)
{
	for (int round = 0; round < 200; round++) {
		AUTO(profile_free) struct profile *profile = profile_new();
		AUTO_INTERN struct intern known = { 0 };
		AUTO_VEC VEC(u32) numbers = { 0 };

		for (int i = 0; i < 40; i++) {
			u32 frames[4];
			size_t depth = random_below(5), level = 0;

			for (size_t j = 0; j < depth; j++)
				frames[j] = j + 1 == depth && i < round % 20 ? (u32)i / 2 : random_below(3);
			u32 stack = profile_stack(profile, frames, depth);
			u32 first = intern_bytes(&known, frames, depth * sizeof(u32));

			if (first == numbers.count)
				vec_push(&numbers, stack);
			assert_int_equal(stack, numbers.items[first]);
			profile_for_each_caller(at, profile, stack)
				assert_true(level < depth &&
					    profile->stacks.items[at].frame == frames[level++]);
			assert_int_equal(level, depth);
			if (i == 30)
				profile_shrink(profile);
		}
	}
}

static void rows_merge_and_the_books_follow(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();
	u32 event = profile_add_event(profile, "cycles", NULL);
	struct label one_way[] = { label_number(LABEL_TID, 7), label_text(profile, LABEL_UNFINISHED, "cut") };
	struct label other_way[] = { one_way[1], one_way[0] };

	profile_add(profile, 0, profile_labels(profile, one_way, 2), event, 1, 10);
	profile_add(profile, 0, profile_labels(profile, other_way, 2), event, 2, 20);
	profile_add(profile, 0, 0, event, 4, 40);
	assert_int_equal(profile->rows.count, 2);
	assert_int_equal(profile->rows.items[0].period, 30);
	assert_int_equal(profile->events.items[event].samples, 7);
	assert_int_equal(profile->events.items[event].unfinished, 3);
}

static void assert_named(struct profile *profile, const char *path, u64 start, const char *expected)
{
	u32 file = profile_file(profile, &(struct profile_file){ .path = profile_string(profile, path) });
	u32 frame = profile_frame(profile, file, 0x1234, start);
	AUTO_STRBUF struct strbuf name = { 0 };

	profile->frames.items[frame].function = profile_function(profile, NULL, NULL, start);
	profile_frame_name(profile, frame, &name);
	assert_string_equal(name.text, expected);
}

static void unnamed_code_goes_by_its_file(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new();

	assert_named(profile, "/lib/libc.so.6", 0x1200, "libc.so.6+0x1200");
	assert_named(profile, "/lib/libc.so.6", 0, "libc.so.6+0x1234");
	assert_named(profile, "[JIT] tid 7", 0, "[JIT] tid 7");
	assert_named(profile, "", 0, "[unknown]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stack_has_one_number_however_it_is_added),
		cmocka_unit_test(rows_merge_and_the_books_follow),
		cmocka_unit_test(unnamed_code_goes_by_its_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

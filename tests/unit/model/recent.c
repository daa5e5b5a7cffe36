#include "model/recent.h"

#include "model/merge.h"
#include "tests/unit/made_up_profile.h"
#include "tests/unit/unit.h"

enum {
	NAMES_A_PART = 500
};

/* Part N has N samples in each of its own functions, and has lost N. */
static void add_part(struct recent *recent, u64 number, size_t kept)
{
	AUTO(profile_free) struct profile *part = profile_new();

	for (int i = 0; i < NAMES_A_PART; i++) {
		AUTO_FREE char *stack = mem_format("app;main;%llu_%d", number, i);

		made_up_stack(part, "cpu-clock", "", stack, number);
	}
	part->events.items[0].lost[LOSS_RING_FULL] = number;
	part->start_time = number;
	part->duration = 10;
	recent_add(recent, part, kept);
}

static void endless_new_names_leave_the_sum_exact_and_its_size_bounded(void **state)
{
	AUTO_VALUE(recent_free) struct recent recent = { 0 };

	add_part(&recent, 1, 2);
	add_part(&recent, 2, 2);
	for (u64 number = 3; number < 200; number++) {
		add_part(&recent, number, 2);
		const struct profile *sum = recent_sum(&recent);

		assert_int_equal(sum->rows.count, 3 * NAMES_A_PART);
		assert_int_equal(sum->events.items[0].samples, 3 * (number - 1) * NAMES_A_PART);
		assert_int_equal(sum->events.items[0].lost[LOSS_RING_FULL], 3 * (number - 1));
		assert_int_equal(sum->start_time, number - 2);
		assert_int_equal(sum->duration, 30);
		assert_in_range(profile_bytes(sum), 1, 2 << 20);
		vec_for_each(row, &sum->rows) {
			u32 function = sum->frames.items[sum->stacks.items[row->stack].frame].function;

			assert_int_equal(
				strtoull(profile_text(sum, sum->functions.items[function].name), NULL, 10),
				row->samples);
		}
	}
	add_part(&recent, 7, 0);
	assert_int_equal(recent_sum(&recent)->events.items[0].samples, 7 * NAMES_A_PART);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(endless_new_names_leave_the_sum_exact_and_its_size_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

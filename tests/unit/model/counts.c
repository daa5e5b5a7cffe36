#include "tests/unit/unit.h"

#include "model/counts_sum.h"

static const struct event_list one_event = { .events = { (struct event[]){ { .name = "cycles" } }, 1, 1 } };

static void multiplexed_count_is_scaled(void **state)
{
	struct count count = { 0 };

	count_add(&count, (struct reading){ 100, 1000, 250 });
	assert_int_equal(count.scaled, 400);
	count_add(&count, (struct reading){ 1ULL << 50, 1ULL << 45, 1ULL << 44 });
	assert_int_equal(count.scaled, 400 + (1ULL << 51));
}

static void stretch_without_a_turn_is_scaled_for(void **state)
{
	struct count count = { 0 };

	count_extend(&count, (struct reading){ 100, 500, 500 });
	count_extend(&count, (struct reading){ 0, 500, 0 });
	assert_int_equal(count.scaled, 200);
}

static void only_an_idle_cgroup_reads_zero(void **state)
{
	AUTO_VALUE(counts_free) struct counts counts = { .events = &one_event };
	struct counts_row *thread = counts_add_row(&counts, &(struct owner){ .tid = 1, .comm = "init" });
	struct counts_row *cgroup = counts_add_row(&counts, &(struct owner){ .cgroup = "idle" });

	count_add(&thread->values[0], (struct reading){ 0 });
	count_add(&cgroup->values[0], (struct reading){ 0 });
	assert_int_equal(counts_state(thread, 0), COUNT_NOT_COUNTED);
	assert_int_equal(counts_state(cgroup, 0), COUNT_MEASURED);
	count_add(&cgroup->values[0], (struct reading){ 0, 1000, 0 });
	assert_int_equal(counts_state(cgroup, 0), COUNT_NOT_COUNTED);
}

static void rounds_are_averaged_by_owner(void **state)
{
	AUTO_VALUE(counts_sum_free) struct counts_sum sum = { .total.events = &one_event };

	for (u64 round = 1; round <= 3; round++) {
		AUTO_VALUE(counts_free) struct counts counts = { .events = &one_event, .elapsed_ns = 10 };

		/* The order of the rows changes from round to round. */
		for (u64 i = 0; i < 2; i++) {
			bool growing = (round + i) % 2;
			struct counts_row *row = counts_add_row(
				&counts, &(struct owner){ .cgroup = growing ? "growing" : "flat" });

			count_add(&row->values[0], (struct reading){ growing ? 100 * round : 7, 5, 5 });
		}
		counts_sum_add(&sum, &counts);
	}
	counts_sum_average(&sum);
	assert_int_equal(sum.total.rows.count, 2);
	assert_int_equal(sum.total.rows.items[0]->values[0].scaled, 200);
	assert_float_equal(sum.total.rows.items[0]->values[0].spread, 0.2887, 0.0001);
	assert_int_equal(sum.total.rows.items[1]->values[0].scaled, 7);
	assert_int_equal(sum.total.elapsed_ns, 10);
}

static void add_part(struct counts_sum *sum, struct owner owner, u64 value, bool gone)
{
	AUTO_VALUE(counts_free) struct counts counts = { .events = &one_event };
	struct counts_row *row = counts_add_row(&counts, &owner);

	row->gone = gone;
	count_add(&row->values[0], (struct reading){ value, 5, 5 });
	counts_sum_add(sum, &counts);
}

static void reused_thread_id_is_another_thread(void **state)
{
	AUTO_VALUE(counts_sum_free) struct counts_sum sum = { .total.events = &one_event };

	add_part(&sum, (struct owner){ .tid = 7, .comm = "first" }, 1, false);
	add_part(&sum, (struct owner){ .tid = 7, .comm = "first" }, 2, true);
	add_part(&sum, (struct owner){ .tid = 7, .comm = "second" }, 10, false);
	add_part(&sum, (struct owner){ .tid = 7, .comm = "second" }, 20, false);
	assert_int_equal(sum.total.rows.count, 2);
	assert_string_equal(sum.total.rows.items[0]->owner.comm, "first");
	assert_int_equal(sum.total.rows.items[0]->values[0].scaled, 3);
	assert_int_equal(sum.total.rows.items[1]->values[0].scaled, 30);
}

static void round_without_a_row_is_in_the_spread(void **state)
{
	AUTO_VALUE(counts_sum_free) struct counts_sum sum = { .total.events = &one_event };

	add_part(&sum, (struct owner){ .cgroup = "early" }, 100, false);
	add_part(&sum, (struct owner){ .cgroup = "late" }, 100, false);
	counts_sum_average(&sum);
	assert_int_equal(sum.total.rows.items[0]->values[0].scaled, 50);
	assert_float_equal(sum.total.rows.items[0]->values[0].spread, 1, 0.0001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(multiplexed_count_is_scaled),
		cmocka_unit_test(stretch_without_a_turn_is_scaled_for),
		cmocka_unit_test(only_an_idle_cgroup_reads_zero),
		cmocka_unit_test(rounds_are_averaged_by_owner),
		cmocka_unit_test(reused_thread_id_is_another_thread),
		cmocka_unit_test(round_without_a_row_is_in_the_spread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

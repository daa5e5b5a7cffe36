#include "records/order.h"

#include "tests/unit/random.h"
#include "tests/unit/unit.h"

static void comes_out_by_time_then_by_arrival(void **state)
{
	AUTO_VALUE(order_free) struct order order = { 0 };
	u64 times[5000];
	const u64 *previous = NULL;
	size_t taken = 0;

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		times[i] = random_below(300);
		order_add(&order, times[i], &times[i]);
	}
	for (u64 until = 0; until <= 300; until += 50) {
		for (const u64 *time; (time = order_take(&order, until)); previous = time, taken++) {
			assert_true(*time <= until);
			assert_true(!previous || *previous < *time ||
				    (*previous == *time && previous < time));
		}
	}
	assert_int_equal(taken, ARRAY_SIZE(times));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(comes_out_by_time_then_by_arrival) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

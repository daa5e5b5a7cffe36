#include "store/time_ranges.h"

#include "tests/unit/unit.h"

static const struct time_range whole = { 1000, 2000 };

static void assert_range(const char *text, size_t index, u64 first, u64 last)
{
	AUTO_VEC time_ranges ranges = { 0 };

	assert_ok(time_ranges_parse(text, whole, &ranges));
	assert_int_equal(ranges.count, index + 1);
	assert_int_equal(ranges.items[index].first, first);
	assert_int_equal(ranges.items[index].last, last);
}

static void seconds_keep_every_nanosecond(void **state)
{
	assert_range("1730404123.000000001,1730404123.5", 0, 1730404123000000001, 1730404123500000000);
	assert_range(",2", 0, 0, 2000000000);
	assert_range("1,2 3.25,", 1, 3250000000, UINT64_MAX);
}

static void slices_share_no_sample(void **state)
{
	assert_range("10%/1", 0, 1000, 1099);
	assert_range("10%/1,10%/2", 1, 1100, 1199);
	assert_range("10%/10", 0, 1900, 2000);
	assert_range("0%-10%,50%-100%", 1, 1500, 2000);
}

static void nonsense_is_refused(void **state)
{
	static const char *const texts[] = { "2,1",	     "1,2,3", "x",	"1.0000000001,",
					     "99999999999,", "10%/0", "10%/11", "nan%" };
	AUTO_VEC time_ranges ranges = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_fails(time_ranges_parse(texts[i], whole, &ranges), "is not a range of time");
	assert_fails(time_ranges_parse("10%/1", (struct time_range){ 0 }, &ranges), "in seconds");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(seconds_keep_every_nanosecond),
		cmocka_unit_test(slices_share_no_sample),
		cmocka_unit_test(nonsense_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

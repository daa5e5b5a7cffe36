#include "tests/unit/unit.h"

#include <math.h>

#include "model/prog_cost.h"

static void check_bucket(u64 ns)
{
	u32 bucket = prog_bucket_of(ns);

	assert_in_range(ns, prog_bucket_start(bucket), prog_bucket_start(bucket + 1) - 1);
	assert_true(prog_bucket_start(bucket + 1) - prog_bucket_start(bucket) <= MAX(ns / 16, 1));
}

static void a_bucket_holds_its_times_and_is_a_sixteenth_wide(void **state)
{
	for (u64 ns = 0; ns < 5000; ns++)
		check_bucket(ns);
	for (int bit = 12; bit <= 32; bit++) {
		check_bucket((1ULL << bit) - 1);
		check_bucket((1ULL << bit) / 2);
		check_bucket((1ULL << bit) / 3);
	}
	assert_int_equal(prog_bucket_of(UINT32_MAX), PROG_BUCKETS - 1);
	assert_int_equal(prog_bucket_of(UINT64_MAX), PROG_BUCKETS - 1);
}

static void add_runs(struct prog_cost *cost, u64 ns, u64 runs)
{
	struct prog_histogram *histogram = prog_cost_histogram(cost);

	histogram->buckets[prog_bucket_of(ns)] += runs;
	histogram->longest_ns = MAX(histogram->longest_ns, ns);
}

static void quantiles_of_a_sum_are_within_a_bucket_and_the_maximum_is_exact(void **state)
{
	AUTO(prog_cost_free) struct prog_cost *total = prog_cost_new(0), *part = prog_cost_new(0);
	double ns;

	assert_false(prog_histogram_quantile(total->histogram, 0.5, &ns));
	add_runs(total, 100, 980);
	add_runs(part, 5000, 19);
	add_runs(part, 1234567, 1);
	prog_cost_add(total, part);
	assert_true(prog_histogram_quantile(total->histogram, 0.5, &ns) && fabs(ns / 100 - 1) < 0.032);
	assert_true(prog_histogram_quantile(total->histogram, 0.99, &ns) && fabs(ns / 5000 - 1) < 0.032);
	assert_true(prog_histogram_quantile(total->histogram, 1, &ns) && ns == 1234567);
}

static void a_sum_has_the_least_exact_method_and_a_smaller_error(void **state)
{
	/* 100 samples of 1000 each. */
	struct prog_amount part = { PROG_METHOD_SAMPLING, .gross = 1e5, .variance = 1e8 };
	struct prog_amount total = { .method = PROG_METHOD_PROBES };

	assert_float_equal(prog_amount_error(&part), 0.196, 1e-6);
	for (int i = 0; i < 4; i++)
		prog_amount_add(&total, &part);
	assert_int_equal(total.method, PROG_METHOD_SAMPLING);
	assert_float_equal(prog_amount_error(&total), 0.098, 1e-6);
}

static void a_total_has_a_hook_only_if_each_part_has(void **state)
{
	AUTO(prog_cost_free) struct prog_cost *total = prog_cost_new(0);
	double ns;

	prog_cost_add(total, &(struct prog_cost){ .runs = 10, .hooked_runs = 10, .hook_ns = 1000 });
	prog_cost_add(total, &(struct prog_cost){ .runs = 30, .hooked_runs = 30, .hook_ns = 600 });
	assert_true(prog_cost_hook_per_run(total, &ns) && ns == 40);
	prog_cost_add(total, &(struct prog_cost){ .runs = 1 });
	assert_false(prog_cost_hook_per_run(total, &ns));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bucket_holds_its_times_and_is_a_sixteenth_wide),
		cmocka_unit_test(quantiles_of_a_sum_are_within_a_bucket_and_the_maximum_is_exact),
		cmocka_unit_test(a_sum_has_the_least_exact_method_and_a_smaller_error),
		cmocka_unit_test(a_total_has_a_hook_only_if_each_part_has),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

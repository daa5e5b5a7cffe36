#include "tests/unit/unit.h"
#include "tests/unit/random.h"

#include "base/cpuset.h"

static void any_set_survives_its_text(void **state)
{
	for (int round = 0; round < 300; round++) {
		AUTO_STRBUF struct strbuf text = { 0 };
		struct cpuset set = { 0 }, read;
		int count = 0, end = 0, visited = 0;

		for (int cpu = (int)random_below(3); cpu < CPUSET_LIMIT;
		     cpu += 1 + (int)random_below(1 + round * round)) {
			for (u64 run = random_below(5); run && cpu < CPUSET_LIMIT; run--, count++) {
				cpuset_add(&set, cpu++);
				end = cpu;
			}
		}
		cpuset_format(&set, &text);
		assert_ok(cpuset_parse(strbuf_text(&text), &read));
		assert_memory_equal(&read, &set, sizeof(set));
		cpuset_for_each(cpu, &set)
			visited += cpuset_has(&set, cpu);
		assert_int_equal(visited, count);
		assert_int_equal(cpuset_count(&set), count);
		assert_int_equal(cpuset_end(&set), end);
	}
}

static void lists_are_written_as_the_kernel_does(void **state)
{
	AUTO_STRBUF struct strbuf text = { 0 };
	struct cpuset set, other;

	assert_ok(cpuset_parse("8191,65, 0-2,1,63-64,9\n", &set));
	assert_ok(cpuset_parse("1-8191", &other));
	cpuset_intersect(&set, &other);
	cpuset_format(&set, &text);
	assert_string_equal(text.text, "1-2,9,63-65,8191");
}

static void bad_lists_are_refused(void **state)
{
	static const char *const lists[] = {
		"a", "1-", "-1", "3-1", "1-2-3", "8192", "0-99999999999999999999"
	};
	struct cpuset set;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		assert_fails(cpuset_parse(lists[i], &set), "is not a list of CPUs");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_set_survives_its_text),
		cmocka_unit_test(lists_are_written_as_the_kernel_does),
		cmocka_unit_test(bad_lists_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

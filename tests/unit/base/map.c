#include "tests/unit/unit.h"
#include "tests/unit/random.h"

#include "base/map.h"

enum {
	KEYS = 300
};

/* `values` is the model: 0 where a key is absent. Key i is i * stride. */
static void assert_same(const struct map *map, const u64 *values, u64 stride)
{
	size_t present = 0, visited = 0;

	for (u64 i = 0; i < KEYS; i++) {
		const struct map_entry *entry = map_find(map, i * stride);

		assert_int_equal(entry != NULL, values[i] != 0);
		assert_int_equal(entry ? entry->number : 0, values[i]);
		present += values[i] != 0;
	}
	map_for_each(entry, map) {
		assert_int_equal(entry->number, values[entry->key / stride]);
		visited++;
	}
	assert_int_equal(map->count, present);
	assert_int_equal(visited, present);
}

static void behaves_like_an_array(void **state)
{
	const u64 strides[] = { 1, 4096, 1ULL << 32, 0x100000001ULL, UINT64_MAX / KEYS };

	for (size_t s = 0; s < ARRAY_SIZE(strides); s++) {
		AUTO_MAP struct map map = { 0 };
		u64 values[KEYS] = { 0 };

		for (u64 step = 1; step <= 20000; step++) {
			u64 i = random_below(MIN(KEYS, 4 + step / 20));

			if (random_below(3)) {
				struct map_entry *entry = map_insert(&map, i * strides[s]);

				assert_int_equal(entry->number, values[i]);
				entry->number = values[i] = step;
			} else {
				map_remove(&map, i * strides[s]);
				values[i] = 0;
			}
			if (step % 50 == 0)
				assert_same(&map, values, strides[s]);
		}
	}
}

static void an_empty_map_needs_no_setting_up(void **state)
{
	AUTO_MAP struct map map = { 0 };

	map_remove(&map, 0);
	assert_null(map_get(&map, 0));
	assert_null(map_next(&map, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(behaves_like_an_array),
		cmocka_unit_test(an_empty_map_needs_no_setting_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

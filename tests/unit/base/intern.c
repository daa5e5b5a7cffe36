#include "tests/unit/unit.h"
#include "tests/unit/random.h"

#include "base/intern.h"

enum {
	LONGEST_KEY = 10
};

/* Keys are runs of 0 and 1 bytes, so that each has a small number of its own to index the model with. */
static void equal_keys_share_a_number_and_stay_in_place(void **state)
{
	AUTO_INTERN struct intern table = { 0 };
	struct {
		const void *address;
		u32 number;
	} model[2 << LONGEST_KEY] = { 0 };
	u32 distinct = 0;

	for (int step = 0; step < 20000; step++) {
		size_t size = random_below(LONGEST_KEY + 1), index = 1;
		u8 key[LONGEST_KEY + 1] = { 0 };

		for (size_t i = 0; i < size; i++) {
			key[i] = random_below(2);
			index = 2 * index + key[i];
		}
		assert_int_equal(intern_find(&table, key, size),
				 model[index].address ? model[index].number : INTERN_ABSENT);
		u32 number = intern_bytes(&table, key, size);

		if (!model[index].address) {
			model[index].address = intern_text(&table, number);
			model[index].number = distinct++;
		}
		assert_int_equal(number, model[index].number);
		assert_ptr_equal(intern_text(&table, number), model[index].address);
		assert_memory_equal(model[index].address, key, size + 1);
		assert_int_equal((uintptr_t)model[index].address % 8, 0);
	}
	assert_int_equal(table.keys.count, distinct);
}

static void a_key_may_be_larger_than_a_block(void **state)
{
	AUTO_INTERN struct intern table = { 0 };
	AUTO_FREE char *large = mem_format("%*s", 1 << 20, "x");

	assert_int_equal(intern_string(&table, "before"), 0);
	assert_int_equal(intern_string(&table, large), 1);
	assert_int_equal(intern_string(&table, "after"), 2);
	assert_string_equal(intern_text(&table, 0), "before");
	assert_string_equal(intern_text(&table, 1), large);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_keys_share_a_number_and_stay_in_place),
		cmocka_unit_test(a_key_may_be_larger_than_a_block),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

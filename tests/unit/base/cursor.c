#include "tests/unit/unit.h"

#include "base/cursor.h"

static void reads_either_byte_order(void **state)
{
	struct cursor cursor = cursor_over("\1\2\1\2\3\4\xac\2hi", 11);

	assert_int_equal(cursor_u16(&cursor), 0x0201);
	cursor.swap = true;
	assert_int_equal(cursor_u32(&cursor), 0x01020304);
	assert_int_equal(cursor_varint(&cursor), 300);
	assert_string_equal(cursor_string(&cursor), "hi");
	assert_false(cursor.failed);
	assert_int_equal(cursor_left(&cursor), 0);
}

static void a_failure_sticks_at_its_place(void **state)
{
	struct cursor cursor = cursor_over("abc", 3), unended = cursor;

	assert_int_equal(cursor_u8(&cursor), 'a');
	assert_null(cursor_take(&cursor, UINT64_MAX));
	assert_int_equal(cursor_u8(&cursor), 0);
	cursor_seek(&cursor, 0);
	assert_true(cursor.failed);
	assert_int_equal(cursor.offset, 1);
	assert_string_equal(cursor_string(&unended), "");
	assert_true(unended.failed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_either_byte_order),
		cmocka_unit_test(a_failure_sticks_at_its_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

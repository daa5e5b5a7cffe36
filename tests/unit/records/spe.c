#include "records/spe.h"

#include "base/strbuf.h"
#include "tests/unit/unit.h"

/* clang-format off */
static const u8 trace[] = {
	0xb0, 0x10, 0x32, 0, 0, 0, 0x80, 0xff, 0xa0,	/* a PC at EL1 */
	0x49, 0x01,					/* a store */
	0x52, 0x0e, 0x00,				/* its events */
	0x21, 0x98, 0xff, 0xff,				/* a counter with an index that is not defined */
	0x20, 0x98, 0x2c, 0x01,				/* its latency, with a long header */
	0x00, 0x00, 0x01,				/* padding, and the end */
	0xb0, 1, 2, 3, 4, 5, 6, 0, 0x80, 0x07, 0x01,	/* a record with a header that is none */
	0xb0, 0x40, 0, 0, 0, 0, 0, 0, 0x80,
	0x71, 9, 0, 0, 0, 0, 0, 0, 0,			/* a timestamp ends a record too */
};
/* clang-format on */

static void decodes_however_the_trace_is_cut(void **state)
{
	for (size_t cut = 0; cut <= sizeof(trace); cut++) {
		struct spe_decoder decoder = { 0 };
		struct cursor in = cursor_over(trace, cut);
		struct spe_record records[3] = { 0 };
		size_t count = 0;

		while (spe_decode(&decoder, &in, &records[count]))
			count++;
		in.size = sizeof(trace);
		while (spe_decode(&decoder, &in, &records[count]))
			count++;
		assert_int_equal(count, 2);
		assert_int_equal(decoder.damaged, 1);
		assert_int_equal(records[0].pc, 0xffff800000003210);
		assert_int_equal(records[0].operation, SPE_STORE);
		assert_int_equal(records[0].latency, 300);
		assert_true(records[0].events & SPE_L1D_REFILL);
		assert_int_equal(records[1].pc, 0x40);
		assert_int_equal(records[1].timestamp, 9);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(decodes_however_the_trace_is_cut) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

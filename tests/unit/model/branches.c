#include "model/branches.h"

#include "store/pprof.h"
#include "tests/unit/unit.h"

static void blocks_sum_their_runs_and_survive_a_file(void **state)
{
	AUTO(profile_free) struct profile *profile = profile_new(), *again = NULL;
	u32 file = profile_file(profile, &(struct profile_file){ .path = profile_string(profile, "/a") });
	u32 top = profile_frame(profile, file, 0x10, 0), bottom = profile_frame(profile, file, 0x30, 0);
	const struct profile_branch taken[] = {
		{ top, bottom, top, .cycles = 4, .count = 10 },
		{ top, bottom, top, .cycles = 4, .count = 5 },
		{ top, bottom, top, .cycles = 20, .flags = BRANCH_MISPREDICTED, .count = 1 },
		{ top, bottom, top, .count = 2 },
		{ 0, bottom, top, .cycles = 9, .count = 7 },	  /* the oldest of a sample */
		{ bottom, top, bottom, .cycles = 9, .count = 3 }, /* an interrupt came between */
	};
	AUTO_STRBUF struct strbuf bytes = { 0 };
	AUTO_VEC branch_blocks blocks = { 0 };

	profile_add_event(profile, "cycles", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		branches_add(profile, &taken[i]);
	pprof_encode(profile, PPROF_SMALL, &bytes);
	assert_null(pprof_decode(bytes.text, bytes.length, &again));
	assert_int_equal(again->branches.count, 5);
	assert_int_equal(again->rows.count, 0);
	branches_blocks(again, 0, &blocks);
	assert_int_equal(blocks.count, 1);
	assert_int_equal(again->frames.items[blocks.items[0].start].offset, 0x10);
	assert_int_equal(again->frames.items[blocks.items[0].end].offset, 0x30);
	assert_int_equal(blocks.items[0].runs, 18);
	assert_int_equal(blocks.items[0].timed_runs, 16);
	assert_int_equal(blocks.items[0].cycles, 80);
	assert_int_equal(blocks.items[0].mispredicted, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(blocks_sum_their_runs_and_survive_a_file) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/unit.h"

#include "base/clock.h"
#include "base/loop.h"

struct run {
	struct loop loop;
	int ticks, others;
};

static struct error *count_other(void *context)
{
	((struct run *)context)->others++;
	return NULL;
}

static struct error *tick(void *context)
{
	struct run *run = context;

	if (++run->ticks == 3)
		loop_stop(&run->loop);
	return NULL;
}

static struct error *forget_other_and_grow(void *context)
{
	struct run *run = context;

	loop_forget(&run->loop, count_other, run);
	for (int i = 0; i < 100; i++)
		loop_timer(&run->loop, 0, 0, tick, run);
	return NULL;
}

static struct error *give_up(void *context)
{
	return error_new(EIO, "hung up");
}

static void timers_fire_once_or_again_and_never_early(void **state)
{
	struct run run = { 0 };
	u64 start = clock_now();

	loop_timer(&run.loop, 0, 0, count_other, &run);
	loop_timer(&run.loop, NS_PER_MS, NS_PER_MS, tick, &run);
	assert_ok(loop_run(&run.loop));
	assert_int_equal(run.others, 1);
	assert_true(clock_now() - start >= 3 * NS_PER_MS);
	loop_free(&run.loop);
}

static void a_handler_may_change_the_sources(void **state)
{
	struct run run = { 0 };

	loop_timer(&run.loop, 0, 0, forget_other_and_grow, &run);
	loop_timer(&run.loop, 0, 0, count_other, &run);
	assert_ok(loop_run(&run.loop));
	assert_int_equal(run.others, 0);
	assert_int_equal(run.ticks, 3);
	loop_free(&run.loop);
}

static void a_hang_up_is_heard_and_an_error_ends_the_run(void **state)
{
	AUTO_VALUE(loop_free) struct loop loop = { 0 };
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	close(ends[1]);
	loop_watch(&loop, ends[0], give_up, NULL);
	assert_fails(loop_run(&loop), "hung up");
	close(ends[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timers_fire_once_or_again_and_never_early),
		cmocka_unit_test(a_handler_may_change_the_sources),
		cmocka_unit_test(a_hang_up_is_heard_and_an_error_ends_the_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

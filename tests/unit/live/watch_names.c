#include "live/watch_names.h"

#include "base/clock.h"
#include "model/merge.h"
#include "records/machine.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

enum {
	SAMPLES = 500,
	DEPTH = 8,
	PERIOD = 10,
	SKIPPED = 3,
};

/* No two stacks are alike. One sample is lost, and the event's count calls for SKIPPED more. */
static void add_batch(struct watch_names *names, struct machine *machine)
{
	struct batch *batch = batch_new();
	AUTO_VEC batch_list list = { 0 };
	u64 frames[DEPTH];

	for (s32 i = 1; i <= SAMPLES; i++) {
		struct batch_sample sample = {
			.pid = i, .tid = i, .user_frames = frames, .user_depth = DEPTH
		};

		for (int level = 0; level < DEPTH; level++)
			frames[level] = random_below(1ULL << 40);
		batch_count(batch, batch_row(batch, machine, &sample), 0, 1, PERIOD, 0);
	}
	batch_lose(batch, 0, LOSS_RING_FULL, 1);
	batch_expect(batch, 0, (u64)PERIOD * (SAMPLES + 1 + SKIPPED), 0);
	vec_push(&list, batch);
	watch_names_add(names, &list);
}

static void assert_books(const struct profile *window, u64 batches)
{
	const struct profile_event *event = window->events.items;

	assert_int_equal(event->samples, batches * SAMPLES);
	assert_int_equal(event->lost[LOSS_RING_FULL], batches);
	assert_int_equal(event->lost[LOSS_SKIPPED], batches * SKIPPED);
	assert_int_equal(event->due, batches * (SAMPLES + 1 + SKIPPED));
}

struct world {
	struct dsos *dsos;
	struct machine *machine;
	struct profile *blank; /* `names` owns it */
	struct watch_names names;
};

static int set_up(void **state)
{
	struct world *world = *state = NEW(struct world);

	world->dsos = dsos_new(&(struct dsos_options){ 0 });
	world->machine = machine_new(world->dsos, false);
	world->blank = profile_new();
	profile_add_event(world->blank, "event", NULL);
	watch_names_open(&world->names, world->blank, world->dsos);
	return 0;
}

static int tear_down(void **state)
{
	struct world *world = *state;

	watch_names_close(&world->names);
	machine_free(world->machine);
	dsos_free(world->dsos);
	free(world);
	return 0;
}

static void a_slow_run_does_not_pile_stacks_up(void **state)
{
	struct world *world = *state;
	struct watch_names *names = &world->names;
	AUTO(profile_free) struct profile *whole = watch_names_new_profile(names);

	vec_push(&names->windows, whole);
	for (int minute = 0; minute < 3; minute++) {
		names->renewed_at -= 60 * NS_PER_SECOND;
		add_batch(names, world->machine);
		assert_int_equal(profile_bytes(names->named), profile_bytes(world->blank));
	}
	assert_books(whole, 3);
}

static void distinct_stacks_are_bounded_and_each_window_has_its_own_books(void **state)
{
	struct world *world = *state;
	struct watch_names *names = &world->names;

	names->window_limit = 1 << 20;
	AUTO(profile_free) struct profile *whole = watch_names_new_profile(names);
	AUTO(profile_free) struct profile *late = watch_names_new_profile(names);

	vec_push(&names->windows, whole);
	for (int batch = 0; batch < 100; batch++) {
		if (batch == 99) {
			watch_names_hand_out(names);
			vec_push(&names->windows, late);
		}
		add_batch(names, world->machine);
		assert_in_range(profile_bytes(names->named), 0, 4 << 20);
	}
	watch_names_hand_out(names);
	watch_names_hand_out(names);
	assert_in_range(profile_bytes(whole), 0, names->window_limit + 1000);
	assert_books(whole, 100);
	assert_books(late, 1);
	assert_int_equal(late->events.items[0].unfinished, 0);
	assert_int_equal(watch_names_totals(names).samples, 100 * SAMPLES);
	assert_int_equal(watch_names_totals(names).lost[LOSS_SKIPPED], 100 * SKIPPED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(distinct_stacks_are_bounded_and_each_window_has_its_own_books,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_slow_run_does_not_pile_stacks_up, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

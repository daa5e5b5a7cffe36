#include "records/backlog.h"

#include "records/builder.h"
#include "records/machine.h"
#include "tests/unit/unit.h"

static struct batch *distinct_samples(struct machine *machine, u64 count)
{
	struct batch *batch = batch_new();

	for (u64 address = 1; address <= count; address++) {
		struct batch_sample sample = { .pid = 1, .tid = 1, .user_frames = &address, .user_depth = 1 };

		batch_count(batch, batch_row(batch, machine, &sample), 0, 1, 10, 0);
	}
	batch_expect(batch, 0, 10 * (count + 1), 0);
	batch_lose(batch, 0, LOSS_RING_FULL, 1);
	return batch;
}

static void a_stalled_namer_costs_samples_and_not_memory(void **state)
{
	AUTO(dsos_free) struct dsos *dsos = dsos_new(&(struct dsos_options){ 0 });
	AUTO(machine_free) struct machine *machine = machine_new(dsos, false);
	AUTO(profile_free) struct profile *profile = profile_new();
	struct backlog backlog = { .limit = 100000 };
	struct batch *books = batch_new();
	AUTO_VEC batch_list waiting = { 0 };

	for (int i = 0; i < 1000; i++) {
		struct batch *batch = distinct_samples(machine, 100);

		if (backlog_admit(&backlog, batch))
			vec_push(&waiting, batch);
		else
			backlog_shed(batch, books);
	}
	size_t admitted = waiting.count;

	assert_in_range(admitted, 2, 10);
	vec_push(&waiting, books);
	profile_add_event(profile, "event", NULL);
	AUTO(builder_free) struct builder *builder = builder_new(profile, dsos);
	const struct profile_event *event = profile->events.items;

	builder_add(builder, &waiting);
	builder_settle(builder, true);
	assert_int_equal(backlog.bytes, 0);
	assert_int_equal(event->samples, 100 * admitted);
	assert_int_equal(event->lost[LOSS_OTHER], 100 * (1000 - admitted));
	assert_int_equal(event->lost[LOSS_RING_FULL], 1000);
	assert_int_equal(event->due, 101 * 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_stalled_namer_costs_samples_and_not_memory) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

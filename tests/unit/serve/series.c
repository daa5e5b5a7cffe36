#include "serve/series.h"

#include "base/text.h"
#include "tests/unit/unit.h"

#define SECOND(number) ((number)*NS_PER_SECOND)

struct scene {
	struct event_list events;
	struct counts counts;
	struct series_table table;
};

static int set_up(void **state)
{
	struct scene *scene = *state = NEW(struct scene);

	assert_ok(event_list_parse(&scene->events, "page-faults,context-switches"));
	scene->counts.events = &scene->events;
	scene->table.limit = 3;
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	series_free(&scene->table);
	event_list_free(&scene->events);
	free(scene);
	return 0;
}

/* The second event is never measured. */
static struct counts_row *add(struct scene *scene, char *path, u64 faults)
{
	struct counts_row *row = counts_add_row(&scene->counts, &(struct owner){ .cgroup = path });

	count_add(&row->values[0], (struct reading){ faults, 1, 1 });
	row->values[1].state = COUNT_NOT_SUPPORTED;
	return row;
}

static void read_at(struct scene *scene, u64 now)
{
	series_add(&scene->table, &scene->counts, now);
	counts_free(&scene->counts);
}

static const struct series *find(const struct scene *scene, const char *path)
{
	AUTO_FREE char *key = mem_format("cgroup=\"/%s\"", path);

	vec_for_each(series, &scene->table.all)
		if (text_equal((*series)->key, key))
			return *series;
	return NULL;
}

static void unmeasured_stays_absent_and_measured_stays(void **state)
{
	struct scene *scene = *state;

	add(scene, "a", 5)->starvation = (struct starvation){ 7, 8, -1, 0.5 };
	read_at(scene, SECOND(1));
	add(scene, "a", 0)->hidden = true;
	read_at(scene, SECOND(1000));
	const struct series *series = find(scene, "a");

	assert_int_equal(series->values[0].scaled, 5);
	assert_int_equal(series->values[1].state, COUNT_ABSENT);
	assert_memory_equal(&series->starvation, (&(struct starvation){ 7, 8, -1, 0.5 }),
			    sizeof(struct starvation));
}

static void an_ended_series_lingers_and_expires(void **state)
{
	struct scene *scene = *state;

	add(scene, "a", 5)->gone = true;
	read_at(scene, SECOND(1));
	read_at(scene, SERIES_LINGER);
	assert_int_equal(find(scene, "a")->values[0].scaled, 5);
	read_at(scene, SECOND(1) + SERIES_LINGER);
	assert_int_equal(scene->table.all.count, 0);
}

static void a_path_used_again_carries_on_with_the_new_labels(void **state)
{
	struct scene *scene = *state;

	for (u64 gone_first = 0; gone_first < 2; gone_first++) {
		for (u64 i = 0; i < 2; i++) {
			struct counts_row *row = add(scene, "a", 5);

			row->gone = i != gone_first;
			row->owner.container = container_new("runc", "1", row->gone ? "old" : "new");
		}
		read_at(scene, SECOND(1 + gone_first));
		const struct series *series = find(scene, "a");

		assert_int_equal(series->values[0].scaled, 10 + 10 * gone_first);
		assert_int_equal(series->living_at, series->seen_at);
		assert_string_equal(series->labels, "cgroup=\"/a\",container=\"new\",container_id=\"1\"");
	}
}

static void the_living_displace_the_ended_and_the_rest_overflows(void **state)
{
	struct scene *scene = *state;

	add(scene, "ended", 1)->gone = true;
	add(scene, "a", 1);
	add(scene, "b", 1);
	read_at(scene, SECOND(1));
	assert_null(scene->table.overflow);
	add(scene, "brief", 10)->gone = true;
	add(scene, "c", 1);
	add(scene, "d", 100);
	add(scene, "a", 1);
	add(scene, "b", 1);
	read_at(scene, SECOND(2));
	assert_int_equal(scene->table.all.count, 3);
	assert_int_equal(find(scene, "a")->values[0].scaled, 2);
	assert_non_null(find(scene, "b"));
	assert_non_null(find(scene, "c"));
	assert_int_equal(scene->table.overflow->values[0].scaled, 110);
	assert_int_equal(scene->table.overflowing, 2);
	read_at(scene, SECOND(1000));
	assert_int_equal(scene->table.overflow->values[0].scaled, 110);
	assert_int_equal(scene->table.overflowing, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(unmeasured_stays_absent_and_measured_stays, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(an_ended_series_lingers_and_expires, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_path_used_again_carries_on_with_the_new_labels, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(the_living_displace_the_ended_and_the_rest_overflows, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

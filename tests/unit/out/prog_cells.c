#include "out/prog_cells.h"

#include "base/text.h"
#include "tests/unit/unit.h"

/* Of a program whose own events counted `values`. -1 if its row has no such cell. */
static double ipc_of(const char *own_events, const u64 *values)
{
	AUTO_VALUE(event_list_free) struct event_list events = { 0 };
	AUTO_VALUE(counts_free) struct counts counts = { .events = &events, .elapsed_ns = 1000 };
	AUTO_FREE char *names = mem_format("runs,run-time,%s", own_events);

	assert_ok(event_list_parse(&events, names));
	struct counts_row *row = counts_add_row(&counts, &(struct owner){ .prog = "one", .prog_id = 1 });

	row->cost = prog_cost_new(events.events.count);
	for (size_t i = PROG_TABLE_OWN_EVENTS; i < events.events.count; i++)
		count_add(&row->values[i], (struct reading){ values[i - PROG_TABLE_OWN_EVENTS], 1000, 1000 });
	const struct prog_table table = { .style = &(struct prog_table_style){ 0 },
					  .counts = &counts,
					  .survey = &(struct prog_survey){} };
	AUTO_VEC prog_cells cells = prog_cells_of(&table, row);

	vec_for_each(cell, &cells)
		if (text_equal(cell->key, "ipc"))
			return cell->number;
	return -1;
}

static void ipc_divides_only_events_that_belong_together(void **state)
{
	assert_true(ipc_of("cycles,instructions", (u64[]){ 100, 200 }) == 2);
	assert_true(ipc_of("cycles:k,instructions:k,instructions:u", (u64[]){ 100, 200, 0 }) == 2);
	assert_true(ipc_of("cycles,{instructions,cycles}", (u64[]){ 50, 200, 100 }) == 2);
	assert_true(ipc_of("cycles,instructions:u", (u64[]){ 100, 200 }) == -1);
	assert_true(ipc_of("instructions", (u64[]){ 200 }) == -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ipc_divides_only_events_that_belong_together),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Tables and call graphs of random profiles, against the slow and plain way: one row at a time. */
#include "tests/unit/unit.h"

#include "base/text.h"
#include "model/call_graph.h"
#include "tests/unit/seeded_profile.h"

/* Chains as text, each with its period. */
struct chains {
	struct intern names;
	VEC(u64) periods;
};

static void chains_add(struct chains *chains, const struct strbuf *chain, u64 period)
{
	u32 number = intern_string(&chains->names, strbuf_text(chain));

	if (number == chains->periods.count)
		vec_push(&chains->periods, 0);
	chains->periods.items[number] += period;
}

static void chains_free(struct chains *chains)
{
	intern_free(&chains->names);
	vec_free(&chains->periods);
}

/* Leaf first. */
static void name_stack(const struct profile *profile, const struct profile_row *row, strvec *names)
{
	profile_for_each_caller(at, profile, row->stack) {
		u32 function = profile->frames.items[profile->stacks.items[at].frame].function;

		vec_push(names, mem_string(profile_text(profile, profile->functions.items[function].name)));
	}
	if (profile_label(profile, row->labels, LABEL_UNFINISHED))
		vec_push(names, mem_string("[unfinished]"));
}

/* Adds each start of the chain that the row gives to the function's graph. False if it gives none. */
static bool expect_row(const struct call_graph *graph, const strvec *names, const char *function, u64 period,
		       struct chains *expected)
{
	AUTO_STRBUF struct strbuf chain = { 0 };
	long count = (long)names->count, innermost = -1, outermost = -1;

	for (long i = 0; i < (graph->table->spec.children ? count : 1); i++) {
		if (text_equal(names->items[i], function)) {
			innermost = innermost < 0 ? i : innermost;
			outermost = i;
		}
	}
	long first = !graph->callers_first ? innermost : innermost == 0 ? count - 1 : outermost;

	for (long i = first; i >= 0 && i < count; i += graph->callers_first ? -1 : 1) {
		strbuf_format(&chain, "%s;", names->items[i]);
		chains_add(expected, &chain, period);
	}
	return innermost >= 0;
}

static void assert_graph(const struct call_graph *graph, const struct chains *expected, u64 least)
{
	AUTO_STRVEC strvec paths = { 0 };
	size_t heavy = 0;

	vec_push(&paths, mem_string(""));
	for (size_t i = 1; i < graph->nodes.count; i++) {
		const struct call_node *node = &graph->nodes.items[i];

		vec_push(&paths,
			 mem_format("%s%s;", paths.items[node->parent], call_graph_name(graph, node)));
		u32 number = intern_find(&expected->names, paths.items[i], strlen(paths.items[i]));

		assert_true(number < expected->periods.count &&
			    node->total.period == expected->periods.items[number]);
	}
	vec_for_each(period, &expected->periods)
		heavy += *period >= least;
	assert_int_equal(graph->nodes.count - 1, heavy);
}

static void assert_entry(struct call_graph *graph, const struct table_entry *entry, u64 least)
{
	const struct table *table = graph->table;
	const struct profile *profile = table->spec.profile;
	const char *function = table_cell(table, entry, 1)->text + strlen("[.] ");
	AUTO_VALUE(chains_free) struct chains expected = { 0 };
	u64 self = 0, total = 0;

	vec_for_each(row, &profile->rows) {
		AUTO_STRVEC strvec names = { 0 };

		if (row->event || !text_equal(profile_label_text(profile, row->labels, LABEL_COMM),
					      table_cell(table, entry, 0)->text))
			continue;
		name_stack(profile, row, &names);
		total += expect_row(graph, &names, function, row->period, &expected) ? row->period : 0;
		self += names.count && text_equal(names.items[0], function) ? row->period : 0;
	}
	assert_int_equal(table_sums(table, entry, 0)->self.period, self);
	assert_int_equal(table_sums(table, entry, 0)->total.period, total);
	call_graph_build(graph, entry, least, 0);
	assert_graph(graph, &expected, least);
}

static void shares_and_chains_are_those_of_the_rows(void **state)
{
	for (u32 round = 0; round < 24; round++) {
		AUTO(profile_free) struct profile *profile = profile_new();
		AUTO_VEC sort_keys keys = { 0 };
		AUTO_VALUE(table_free) struct table table = { 0 };
		AUTO_VALUE(call_graph_free)
		struct call_graph graph = { .table = &table, .callers_first = round & 1 };
		u32 events[] = { profile_add_event(profile, "a", NULL),
				 profile_add_event(profile, "b", NULL) };
		u64 periods[2] = { 0 };

		seeded_fill(profile, 120, 2 + round, 10);
		assert_ok(sort_keys_parse(profile, "comm,sym", &keys));
		table_build(&table, &(struct table_spec){ .profile = profile,
							  .keys = &keys,
							  .events = events,
							  .event_count = 2,
							  .chains = true,
							  .children = round & 2 });
		vec_for_each(entry, &table.entries) {
			assert_entry(&graph, entry, round & 4 ? 5000 : 0);
			periods[0] += table_sums(&table, entry, 0)->self.period;
			periods[1] += table_sums(&table, entry, 1)->self.period;
		}
		assert_int_equal(periods[0], profile->events.items[0].period);
		assert_int_equal(periods[1], profile->events.items[1].period);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shares_and_chains_are_those_of_the_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

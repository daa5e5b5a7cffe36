#include "event/sampling.h"

#include "tests/unit/unit.h"

#define IDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define PLAIN (IDS | PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP)
#define WEIGHED (PLAIN | PERF_SAMPLE_PERIOD)
#define COPIED (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* What the perf engine opens the last of `events` with. */
static const struct {
	const char *events;
	struct sampling_options options;
	bool freq;
	u64 period, sample_type;
	u32 stack;
	bool member;
} cases[] = {
	{ "cycles", { 0 }, true, 4000, WEIGHED, .stack = 0 },
	{ "cycles", { .frequency = 99 }, true, 99, WEIGHED, .stack = 0 },
	{ "cycles", { .period = 1000 }, false, 1000, PLAIN, .stack = 0 },
	{ "cycles/period=7/", { .frequency = 99 }, false, 7, PLAIN, .stack = 0 },
	{ "cycles/freq=7/", { .period = 1000 }, true, 7, WEIGHED, .stack = 0 },
	{ "page-faults", { .period = 10 }, false, 10, PLAIN, .stack = 0 },
	{ "cpu-clock", { .period = 100000 }, false, 100000, WEIGHED, .stack = 0 },
	{ "mem:0x1000", { 0 }, false, 1, PLAIN, .stack = 0 },
	{ "cycles", { .sample_cpu = true }, true, 4000, WEIGHED | PERF_SAMPLE_CPU, .stack = 0 },
	{ "cycles",
	  { .call_graph = CALL_GRAPH_FP },
	  true,
	  4000,
	  WEIGHED | PERF_SAMPLE_CALLCHAIN,
	  .stack = 0 },
	{ "cycles", { .call_graph = CALL_GRAPH_DWARF }, true, 4000, WEIGHED | COPIED, .stack = 65528 },
	{ "cycles",
	  { .call_graph = CALL_GRAPH_DWARF, .stack_bytes = 8192 },
	  true,
	  4000,
	  WEIGHED | COPIED,
	  .stack = 8192 },
	{ "{cycles,instructions}", { 0 }, true, 4000, WEIGHED, .member = true },
};

static void options_give_these_attrs(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_VALUE(event_list_free) struct event_list list = { 0 };

		assert_ok(event_list_parse(&list, cases[i].events));
		assert_ok(sampling_check(&list, &cases[i].options));
		struct perf_event_attr attr =
			attr_for_sampling(&list, list.events.count - 1, 0,
					  (struct attr_context){ true, true }, &cases[i].options);

		assert_int_equal(attr.sample_type, IDS);
		attr_add_sample_fields(&attr, &cases[i].options, 0xff);
		assert_int_equal(attr.freq, cases[i].freq);
		assert_int_equal(attr.sample_period, cases[i].period);
		assert_int_equal(attr.sample_type, cases[i].sample_type);
		assert_int_equal(attr.sample_stack_user, cases[i].stack);
		assert_int_equal(attr.exclude_callchain_user, cases[i].stack > 0);
		assert_int_equal(attr.disabled && attr.enable_on_exec, !cases[i].member);
		assert_true(attr.inherit && attr.sample_id_all && attr.use_clockid && !attr.mmap);
	}
}

static struct error *check(const char *events, struct sampling_options options)
{
	AUTO_VALUE(event_list_free) struct event_list list = { 0 };

	assert_ok(event_list_parse(&list, events));
	return sampling_check(&list, &options);
}

static void what_cannot_be_sampled_is_refused(void **state)
{
	assert_fails(check("cycles", (struct sampling_options){ .frequency = 1, .period = 1 }), "-F and -c");
	assert_fails(check("duration_time", (struct sampling_options){ 0 }), "duration_time");
}

static void an_old_kernel_is_asked_for_nothing_that_it_lacks(void **state)
{
	struct perf_event_attr attr = attr_for_side_band(false);

	attr.read_format = PERF_FORMAT_LOST;
	attr.sample_type |= PERF_SAMPLE_CGROUP;
	attr_limit_to(&attr, (struct sampling_support){ 0 });
	assert_true(attr.mmap2 && !attr.build_id && !attr.cgroup && !attr.read_format &&
		    attr.sample_type == IDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(options_give_these_attrs),
		cmocka_unit_test(what_cannot_be_sampled_is_refused),
		cmocka_unit_test(an_old_kernel_is_asked_for_nothing_that_it_lacks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

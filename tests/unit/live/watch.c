/* A watch of this process. Page faults are sampled one by one, so the right counts are known. */
#include "live/watch.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "tests/unit/unit.h"

struct fixture {
	struct target target;
	struct run run;
	struct event_list faults;
	struct watch_plan plan;
	struct watch *watch;
};

static int set_up(void **state)
{
	static char *argv[] = { "test", NULL };
	struct fixture *fixture = *state = NEW(struct fixture);
	AUTO_VALUE(target_options_free) struct target_options options = { .no_inherit = true };

	vec_push(&options.tids, mem_format("%d", getpid()));
	assert_ok(target_resolve(&options, false, &fixture->target));
	assert_ok(event_list_parse(&fixture->faults, "page-faults:u"));
	fixture->run.target = &fixture->target;
	fixture->plan = (struct watch_plan){ .wanted[WATCH_SAMPLES] = true,
					     .events[WATCH_SAMPLES] = &fixture->faults,
					     .sampling.period = 1,
					     .argv = argv };
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	watch_close(fixture->watch);
	run_close(&fixture->run);
	event_list_free(&fixture->faults);
	target_free(&fixture->target);
	free(fixture);
	return 0;
}

static struct watch *start(struct fixture *fixture)
{
	if (geteuid())
		skip();
	assert_ok(watch_open(&fixture->plan, &fixture->run, &fixture->watch));
	assert_ok(watch_start(fixture->watch));
	return fixture->watch;
}

__attribute__((noipa, no_sanitize("address"))) static void fault_on(size_t pages)
{
	size_t page = getpagesize();
	char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, pages * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)memory)[i * page] = 1;
	munmap(memory, pages * page);
}

static void assert_takes(struct watch_window *window, u64 pages)
{
	AUTO(profile_free) struct profile *profile = watch_window_take(window);
	u64 faults = 0;

	vec_for_each(row, &profile->rows) {
		AUTO_STRBUF struct strbuf name = { 0 };

		profile_frame_name(profile, profile->stacks.items[row->stack].frame, &name);
		faults += text_equal(name.text, "fault_on") ? row->samples : 0;
	}
	assert_int_equal(faults, pages);
	assert_int_equal(profile_event_lost(profile->events.items), 0);
	assert_true(profile->start_time && profile->duration && profile->header.count);
}

static void check_overlapping_windows(struct fixture *fixture, enum engine engine)
{
	fixture->plan.engine = engine;
	struct watch *watch = start(fixture);

	fault_on(1);
	AUTO(watch_window_close) struct watch_window *outer = watch_window_open(watch);

	fault_on(10);
	AUTO(watch_window_close) struct watch_window *inner = watch_window_open(watch);

	fault_on(100);
	watch_window_close(watch_window_open(watch));
	watch_window_cut(inner);
	fault_on(200);
	watch_window_cut(outer);
	fault_on(400);
	watch_window_cut(inner);
	assert_takes(outer, 310);
	assert_takes(inner, 100);
	assert_takes(inner, 600);
	assert_true(watch_cost(watch).samples >= 711);
}

static void windows_overlap_on_the_bpf_engine(void **state)
{
	check_overlapping_windows(*state, ENGINE_BPF);
}

static void windows_overlap_on_the_perf_engine(void **state)
{
	check_overlapping_windows(*state, ENGINE_PERF);
}

static void windows_leave_no_descriptors(void **state)
{
	struct watch *watch = start(*state);
	AUTO(watch_window_close) struct watch_window *last = watch_window_open(watch);
	u64 before = watch_cost(watch).descriptors;

	for (int i = 0; i < 200; i++) {
		AUTO(watch_window_close) struct watch_window *abandoned = watch_window_open(watch);

		watch_window_cut(abandoned);
	}
	watch_window_cut(last);
	assert_takes(last, 0);
	/* It may have had files to name since, or have been reading one then. */
	assert_in_range(watch_cost(watch).descriptors, 1, before + 10);
}

static void a_refused_part_leaves_the_others(void **state)
{
	struct fixture *fixture = *state;
	AUTO_VALUE(counts_free) struct counts counts = { 0 };

	vec_push(&fixture->target.containers, mem_string("no-such-container"));
	fixture->plan.wanted[WATCH_SAMPLES] = false;
	fixture->plan.wanted[WATCH_CGROUPS] = fixture->plan.wanted[WATCH_PROGRAMS] = true;
	struct watch *watch = start(fixture);

	assert_contains(watch_failure(watch, WATCH_CGROUPS)->message, "no-such-container");
	assert_false(watch_read(watch, WATCH_CGROUPS, &counts));
	assert_null(watch_window_open(watch));
	assert_null(watch_failure(watch, WATCH_PROGRAMS));
	assert_true(watch_read(watch, WATCH_PROGRAMS, &counts));
}

static void counting_can_be_added_in_mid_run(void **state)
{
	struct watch *watch = start(*state);
	AUTO_VALUE(counts_free) struct counts counts = { 0 };
	u64 faults = 0;

	assert_non_null(watch_failure(watch, WATCH_CGROUPS));
	watch_add(watch, WATCH_CGROUPS);
	fault_on(3000);
	assert_true(watch_read(watch, WATCH_CGROUPS, &counts));
	vec_for_each(row, &counts.rows)
		for (size_t event = 0; event < counts.events->events.count; event++)
			if (text_equal(counts.events->events.items[event].name, "page-faults"))
				faults += (*row)->values[event].scaled;
	assert_true(faults >= 3000);
}

/* Somebody else has the statistics on all the time, so that only the turns may count. */
static void turns_are_scaled_to_all_of_the_time(void **state)
{
	struct fixture *fixture = *state;
	const struct bpf_insn returns[] = { { .code = BPF_ALU64 | BPF_MOV }, { .code = BPF_JMP | BPF_EXIT } };
	AUTO_CLOSE int statistics = bpf_enable_stats(BPF_STATS_RUN_TIME);
	AUTO_FREE char *name = mem_format("turns_%d", getpid());
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, name, "MIT", returns, 2, NULL);
	AUTO_VALUE(counts_free) struct counts counts = { 0 };
	struct count runs = { 0 };
	char packet[64] = { 0 };

	fixture->plan = (struct watch_plan){ .wanted[WATCH_PROGRAMS] = true, .statistics_percent = 50 };
	struct watch *watch = start(fixture);

	/* One run for each 10 us that passes. */
	for (u64 began = clock_now(), done = 0; runs.raw.enabled < 3 * NS_PER_SECOND / 2; usleep(2000)) {
		u64 due = (clock_now() - began) / (10 * NS_PER_US) + 1;
		LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet),
			    .repeat = due - MOVE_LEAVING(done, due));

		assert_int_equal(bpf_prog_test_run_opts(fd, &run), 0);
		assert_true(watch_read(watch, WATCH_PROGRAMS, &counts));
		vec_for_each(row, &counts.rows)
			if (text_equal((*row)->owner.prog, name))
				count_add(&runs, (*row)->values[0].raw);
	}
	u64 expected = runs.raw.enabled / (10 * NS_PER_US);

	assert_in_range(runs.raw.running, runs.raw.enabled * 3 / 10, runs.raw.enabled * 8 / 10);
	assert_in_range(runs.scaled, expected * 8 / 10, expected * 12 / 10);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(windows_overlap_on_the_bpf_engine), TEST(windows_overlap_on_the_perf_engine),
		TEST(windows_leave_no_descriptors),	 TEST(a_refused_part_leaves_the_others),
		TEST(counting_can_be_added_in_mid_run),	 TEST(turns_are_scaled_to_all_of_the_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

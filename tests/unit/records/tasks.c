#include "records/tasks.h"

#include <malloc.h>
#include <sys/prctl.h>

#include "tests/unit/random.h"
#include "tests/unit/unit.h"

struct world {
	struct dsos *dsos;
	struct tasks *tasks;
};

static int set_up(void **state, bool live)
{
	struct world *world = *state = NEW(struct world);

	world->dsos = dsos_new(&(struct dsos_options){ 0 });
	world->tasks = tasks_new(world->dsos, live);
	return 0;
}

static int set_up_from_records(void **state)
{
	return set_up(state, false);
}

static int set_up_live(void **state)
{
	return set_up(state, true);
}

static int tear_down(void **state)
{
	struct world *world = *state;

	tasks_free(world->tasks);
	dsos_free(world->dsos);
	free(world);
	return 0;
}

static struct tasks *tasks_of(void **state)
{
	return ((struct world *)*state)->tasks;
}

static void tell_comm(struct tasks *tasks, u64 time, s32 pid, s32 tid, const char *comm, u16 misc)
{
	tasks_follow(tasks, &(struct record){ .type = PERF_RECORD_COMM,
					      .misc = misc,
					      .time = time,
					      .pid = pid,
					      .tid = tid,
					      .comm = comm });
}

static void tell_exec(struct tasks *tasks, u64 time, s32 pid, const char *comm)
{
	tell_comm(tasks, time, pid, pid, comm, PERF_RECORD_MISC_COMM_EXEC);
}

static void tell_fork(struct tasks *tasks, u64 time, s32 parent, s32 pid, s32 tid)
{
	tasks_follow(tasks, &(struct record){ .type = PERF_RECORD_FORK,
					      .time = time,
					      .pid = pid,
					      .tid = tid,
					      .parent = { parent, parent } });
}

static void tell_exit(struct tasks *tasks, u64 time, s32 pid, s32 tid)
{
	tasks_follow(tasks,
		     &(struct record){ .type = PERF_RECORD_EXIT, .time = time, .pid = pid, .tid = tid });
}

static void tell_mmap(struct tasks *tasks, u64 time, s32 pid, u64 start, u64 length, const char *path)
{
	tasks_follow(tasks, &(struct record){ .type = PERF_RECORD_MMAP2,
					      .time = time,
					      .pid = pid,
					      .tid = pid,
					      .mmap = { start, length, time << 20, .executable = true,
							.path = path } });
}

static const char *path_at(struct tasks *tasks, u64 time, s32 pid, u64 address)
{
	const struct process *process = tasks_process(tasks, pid, time);
	const struct mapping *mapping = process ? process_mapping(process, address, time) : NULL;

	return mapping ? mapping->image->path : "none";
}

static void forks_execs_and_reused_ids_are_told_apart_by_time(void **state)
{
	struct tasks *tasks = tasks_of(state);

	tell_exec(tasks, 10, 1, "sh");
	tell_mmap(tasks, 11, 1, 0x1000, 0x1000, "/sh");
	tell_fork(tasks, 20, 1, 2, 2);
	tell_mmap(tasks, 21, 1, 0x1000, 0x1000, "/plugin");
	tell_exec(tasks, 30, 2, "cc");
	tell_mmap(tasks, 31, 2, 0x1000, 0x1000, "/cc");
	tell_comm(tasks, 35, 2, 2, "renamed", 0);
	tell_exit(tasks, 40, 2, 2);
	tell_fork(tasks, 50, 1, 2, 2);

	assert_string_equal(path_at(tasks, 19, 2, 0x1800), "none");
	assert_string_equal(path_at(tasks, 25, 2, 0x1800), "/sh");
	/* Inside execve(), a recorded chain still leads into the old program. */
	assert_string_equal(path_at(tasks, 30, 2, 0x1800), "/sh");
	assert_string_equal(path_at(tasks, 31, 2, 0x1800), "/cc");
	assert_string_equal(path_at(tasks, 45, 2, 0x1800), "/cc");
	assert_string_equal(path_at(tasks, 50, 2, 0x1800), "/plugin");
	assert_string_equal(tasks_comm(tasks, 2, 2, 25), "sh");
	assert_string_equal(tasks_comm(tasks, 2, 2, 34), "cc");
	assert_string_equal(tasks_comm(tasks, 2, 2, 45), "renamed");
	assert_string_equal(tasks_comm(tasks, 2, 2, 50), "sh");
}

static void a_process_lasts_as_long_as_its_last_thread(void **state)
{
	struct tasks *tasks = tasks_of(state);

	tell_exec(tasks, 10, 1, "server");
	tell_mmap(tasks, 11, 1, 0x1000, 0x1000, "/server");
	tell_fork(tasks, 20, 1, 1, 2);
	tell_exit(tasks, 30, 1, 1);
	tasks_forget(tasks, 100);
	assert_string_equal(path_at(tasks, 100, 1, 0x1000), "/server");

	/* A thread that execs takes the main thread's id, and its own gets no EXIT. */
	tell_exec(tasks, 110, 1, "next");
	tell_exit(tasks, 120, 1, 1);
	tasks_forget(tasks, 200);
	assert_null(tasks_process(tasks, 1, 115));
	assert_null(tasks_comm(tasks, 1, 2, 100));
}

static void tasks_outside_the_namespace_get_no_mappings(void **state)
{
	tell_mmap(tasks_of(state), 10, 0, 0x1000, 0x1000, "/elsewhere");
	assert_string_equal(path_at(tasks_of(state), 20, 0, 0x1000), "none");
}

enum {
	PAGES = 48,
	ROUNDS = 300
};

static void check_against_pages(struct tasks *tasks, u64 offsets[ROUNDS][PAGES], u64 from)
{
	for (u64 time = from; time < ROUNDS; time++) {
		for (u64 page = 0; page < PAGES; page++) {
			const struct mapping *mapping =
				process_mapping(tasks_process(tasks, 1, time), page << 12, time);

			assert_int_equal(mapping ? mapping_offset(mapping, page << 12) : 0,
					 offsets[time][page]);
		}
	}
}

static void overlapping_mappings_agree_with_a_table_of_pages(void **state)
{
	struct tasks *tasks = tasks_of(state);
	static u64 offsets[ROUNDS][PAGES];

	tell_exec(tasks, 0, 1, "loader");
	for (u64 time = 1; time < ROUNDS; time++) {
		u64 first = random_below(PAGES - 12), count = 1 + random_below(12);

		tell_mmap(tasks, time, 1, first << 12, count << 12, "/file");
		memcpy(offsets[time], offsets[time - 1], sizeof(offsets[time]));
		for (u64 page = 0; page < count; page++)
			offsets[time][first + page] = (time << 20) + (page << 12);
	}
	check_against_pages(tasks, offsets, 0);
	tasks_forget(tasks, ROUNDS / 2);
	check_against_pages(tasks, offsets, ROUNDS / 2);
}

static void run_short_processes(struct tasks *tasks, s32 first, s32 end)
{
	for (s32 pid = first; pid < end; pid++) {
		AUTO_FREE char *path = mem_format("/job%d", pid);
		u64 time = 10ULL * pid;

		tell_fork(tasks, time, 1, pid, pid);
		tell_exec(tasks, time + 1, pid, "job");
		tell_mmap(tasks, time + 2, pid, 0x1000, 0x1000, path);
		tell_mmap(tasks, time + 3, 1, 0x8000, 0x1000, path);
		tell_comm(tasks, time + 4, 1, 1, path, 0);
		tell_exit(tasks, time + 5, pid, pid);
		if (pid % 100 == 0)
			tasks_forget(tasks, time);
	}
}

static void memory_is_flat_over_100000_processes(void **state)
{
	struct tasks *tasks = tasks_of(state);

	tell_exec(tasks, 0, 1, "sh");
	run_short_processes(tasks, 2, 1000);
	size_t before = mallinfo2().uordblks + mallinfo2().hblkhd;

	run_short_processes(tasks, 1000, 101000);
	assert_in_range(mallinfo2().uordblks + mallinfo2().hblkhd, 0, before + 50000);
	assert_null(tasks_process(tasks, 50000, 500003));
}

static void proc_tells_of_earlier_processes_and_again_after_a_loss(void **state)
{
	struct tasks *tasks = tasks_of(state);
	const char *awkward = "a\\n\nVmSize:\t) ";
	u64 code = (uintptr_t)tasks_of;
	s32 pid = getpid();

	prctl(PR_SET_NAME, awkward);
	assert_string_equal(tasks_comm(tasks, pid, pid, 10), awkward);
	assert_contains(path_at(tasks, 10, pid, code), "records/tasks");

	tell_mmap(tasks, 20, pid, code, 1, "/stale");
	prctl(PR_SET_NAME, "later");
	tasks_distrust(tasks, 30, 30);
	assert_string_equal(path_at(tasks, 25, pid, code), "/stale");
	assert_contains(path_at(tasks, 35, pid, code), "records/tasks");
	assert_string_equal(tasks_comm(tasks, pid, pid, 35), "later");
}

static void within_a_loss_proc_overrules_a_fork_and_an_exec(void **state)
{
	struct tasks *tasks = tasks_of(state);
	s32 pid = getpid(), gone = INT32_MAX;

	prctl(PR_SET_NAME, "real");
	tasks_distrust(tasks, 10, 50);
	tell_fork(tasks, 20, getppid(), pid, pid);
	assert_string_equal(tasks_comm(tasks, pid, pid, 25), "real");
	tell_exec(tasks, 30, pid, "superseded");
	assert_string_equal(tasks_comm(tasks, pid, pid, 35), "real");
	assert_contains(path_at(tasks, 35, pid, (uintptr_t)tasks_of), "records/tasks");

	tell_exec(tasks, 40, gone, "brief");
	tell_mmap(tasks, 41, gone, 0x1000, 0x1000, "/brief");
	assert_string_equal(tasks_comm(tasks, gone, gone, 45), "brief");
	assert_string_equal(path_at(tasks, 45, gone, 0x1000), "/brief");

	tell_exec(tasks, 60, pid, "trusted");
	assert_string_equal(tasks_comm(tasks, pid, pid, 65), "trusted");
}

static void mappings_that_have_gone_do_not_pile_up(void **state)
{
	struct tasks *tasks = tasks_of(state);
	s32 pid = getpid();
	u64 time = 1;

	for (; time < 50000; time++) {
		tell_mmap(tasks, time, pid, time << 13, 4096, "//anon");
		assert_string_equal(path_at(tasks, time, pid, time << 13), "//anon");
		assert_in_range(tasks_process(tasks, pid, time)->mappings.count, 1, 5000);
		tasks_forget(tasks, time);
	}
	assert_contains(path_at(tasks, time, pid, (uintptr_t)tasks_of), "records/tasks");
}

int main(void)
{
#define FROM_RECORDS(test) cmocka_unit_test_setup_teardown(test, set_up_from_records, tear_down)
#define LIVE(test) cmocka_unit_test_setup_teardown(test, set_up_live, tear_down)
	const struct CMUnitTest tests[] = {
		FROM_RECORDS(forks_execs_and_reused_ids_are_told_apart_by_time),
		FROM_RECORDS(a_process_lasts_as_long_as_its_last_thread),
		FROM_RECORDS(tasks_outside_the_namespace_get_no_mappings),
		FROM_RECORDS(overlapping_mappings_agree_with_a_table_of_pages),
		FROM_RECORDS(memory_is_flat_over_100000_processes),
		LIVE(proc_tells_of_earlier_processes_and_again_after_a_loss),
		LIVE(within_a_loss_proc_overrules_a_fork_and_an_exec),
		LIVE(mappings_that_have_gone_do_not_pile_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

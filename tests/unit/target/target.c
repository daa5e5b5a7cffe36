#include "target/target.h"

#include <pthread.h>
#include <sys/wait.h>

#include "tests/unit/target/made_up_root.h"

#define AUTO_TARGET AUTO_VALUE(target_free)
#define ONE(text) ((strvec){ .items = (char *[]){ text }, .count = 1 })
#define RESOLVE(out, ...) target_resolve(&(struct target_options){ __VA_ARGS__ }, true, out)

static void cpus_must_be_online(void **state)
{
	AUTO_TARGET struct target target = { 0 };

	put("0-7", "devices/system/cpu/possible");
	put("0-3", "devices/system/cpu/present");
	put("0,2-3", "devices/system/cpu/online");
	assert_fails(RESOLVE(&target, .cpus = "0-2"), "CPU 1 is offline");
	assert_fails(RESOLVE(&target, .cpus = "4"), "CPU 4 does not exist");
	assert_fails(RESOLVE(&target, .cpus = ""), "empty");
	assert_ok(RESOLVE(&target, .cgroups = ONE("a,,b")));
	assert_int_equal(target.kind, TARGET_CPUS);
	assert_int_equal(cpuset_count(&target.cpus), 8);
	assert_string_equal(target.cgroups.items[1], "");
}

static void *sleep_forever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static bool main_thread_has_exited(pid_t pid)
{
	AUTO_FREE char *status = file_read("/proc/%d/status", pid);

	return strstr(status, "State:\tZ");
}

static void a_process_outlives_its_main_thread(void **state)
{
	AUTO_TARGET struct target target = { 0 };
	AUTO_VEC thread_list threads = { 0 };
	pid_t pid = fork();
	pthread_t worker;
	siginfo_t ended;

	if (!pid) {
		alarm(30);
		pthread_create(&worker, NULL, sleep_forever, NULL);
		pthread_exit(NULL);
	}
	while (!main_thread_has_exited(pid))
		usleep(1000);
	AUTO_FREE char *twice = mem_format("%d\n%d", pid, pid);

	assert_ok(RESOLVE(&target, .pids = ONE(twice)));
	assert_true(target_alive(&target));
	target_threads(&target, &threads);
	assert_int_equal(threads.count, 1);
	AUTO_FREE char *tid = mem_format("%d", threads.items[0].tid);

	assert_fails(RESOLVE(&target, .pids = ONE(tid)), "is a thread of process");
	assert_fails(RESOLVE(&target, .tids = ONE(tid), .cgroups = ONE("a")), "cannot be combined");
	kill(pid, SIGKILL);
	waitid(P_PID, pid, &ended, WEXITED | WNOWAIT);
	assert_false(target_alive(&target));
	assert_fails(RESOLVE(&target, .pids = ONE(twice)), "has exited");
	waitpid(pid, NULL, 0);
	assert_fails(RESOLVE(&target, .pids = ONE(twice)), "there is no process");
	assert_fails(RESOLVE(&target, .pids = ONE("nginx")), "not a process id");
}

static struct launch *prepare(char **argv)
{
	struct launch *launch = NULL;
	sigset_t none;

	sigemptyset(&none);
	assert_ok(launch_prepare(argv, &none, &launch));
	return launch;
}

static void a_command_runs_only_when_released(void **state)
{
	AUTO_FREE char *mark = mem_format("%s/ran", sysfs_root());
	char *argv[] = { "sh", "-c", ": >\"$0\"; kill -TERM $$", mark, NULL };

	launch_free(prepare(argv));
	assert_int_equal(access(mark, F_OK), -1);
	AUTO(launch_free) struct launch *launch = prepare(argv);

	assert_ok(launch_release(launch));
	launch_reap(launch);
	assert_int_equal(access(mark, F_OK), 0);
	assert_int_equal(launch->exit_status, 128 + SIGTERM);
}

static void a_failed_exec_has_a_shells_status(void **state)
{
	char *missing_argv[] = { "no-such-program", NULL }, *folder_argv[] = { "/", NULL };
	AUTO(launch_free) struct launch *missing = prepare(missing_argv), *folder = prepare(folder_argv);

	assert_fails(launch_release(folder), "Permission denied");
	assert_int_equal(folder->exit_status, 126);
	assert_fails(launch_release(missing), "no such command");
	assert_int_equal(missing->exit_status, 127);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_root(cpus_must_be_online),
		cmocka_unit_test(a_process_outlives_its_main_thread),
		test_in_root(a_command_runs_only_when_released),
		cmocka_unit_test(a_failed_exec_has_a_shells_status),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

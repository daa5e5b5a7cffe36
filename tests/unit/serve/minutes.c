/* The minutes of a watch of this process, with a clock that the test sets and a wait that it can fail. */
#include "serve/minutes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/history_folder.h"
#include "tests/unit/unit.h"

#define MINUTE (60 * NS_PER_SECOND)

static _Atomic u64 time_ahead;
static _Atomic bool rings_fail;

static int read_clock_ahead(clockid_t clock, struct timespec *now)
{
	int result = (int)syscall(SYS_clock_gettime, clock, now);

	if (clock == CLOCK_REALTIME)
		*now = clock_timespec(now->tv_sec * NS_PER_SECOND + now->tv_nsec + time_ahead);
	return result;
}

static int wait_or_fail(struct pollfd *polled, nfds_t count, const struct timespec *timeout,
			const sigset_t *mask)
{
	char thread[16];

	prctl(PR_GET_NAME, thread);
	errno = ENOMEM;
	if (rings_fail && text_equal(thread, "tally-rings"))
		return -1;
	return poll(polled, count,
		    timeout ? (int)(timeout->tv_sec * 1000 + timeout->tv_nsec / NS_PER_MS + 1) : -1);
}

__typeof__(clock_gettime) clock_gettime __attribute__((alias("read_clock_ahead")));
__typeof__(ppoll) ppoll __attribute__((alias("wait_or_fail")));

static void list(const char *base, history_files *files)
{
	AUTO_FREE char *folder = mem_format("%s/" HISTORY_FOLDER, base);
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	assert_true(history_folder_list(fd, files));
}

static void break_down_in_the_first_minute(struct watch *watch, const char *base)
{
	AUTO(history_writer_close) struct history_writer *history = NULL;
	AUTO_VEC history_files files = { 0 };
	struct minutes *minutes;

	assert_ok(history_writer_open(&(struct history_plan){ .base = base }, &history));
	time_ahead = 2 * MINUTE - clock_read(CLOCK_REALTIME) % MINUTE - 2 * NS_PER_SECOND;
	assert_ok(minutes_open(watch, history, &minutes));
	usleep(10000);
	rings_fail = true;
	while (!watch_failure(watch, WATCH_SAMPLES))
		profile_free(minutes_recent(minutes));
	u64 broken_by = clock_read(CLOCK_REALTIME);

	for (; !files.count; usleep(10000))
		list(base, &files);
	/* This would store the second minute. */
	minutes_close(minutes);
	list(base, &files);
	assert_int_equal(files.count, 1);
	assert_in_range(history_file_end(files.items), files.items[0].start + 10 * NS_PER_MS, broken_by);
}

static void the_history_ends_where_sampling_broke_down(void **state)
{
	char base[] = "/tmp/tally-minutes-XXXXXX", *argv[] = { "test", NULL };
	AUTO_VALUE(target_options_free) struct target_options options = { 0 };
	AUTO_VALUE(target_free) struct target target = { 0 };
	AUTO_VALUE(run_close) struct run run = { .target = &target };
	struct watch_plan plan = { .wanted[WATCH_SAMPLES] = true, .argv = argv };
	AUTO(watch_close) struct watch *watch = NULL;

	if (geteuid())
		skip();
	vec_push(&options.tids, mem_format("%d", getpid()));
	assert_ok(target_resolve(&options, false, &target));
	assert_ok(watch_open(&plan, &run, &watch));
	assert_ok(watch_start(watch));
	setenv("BASE", mkdtemp(base), 1);
	break_down_in_the_first_minute(watch, base);
	assert_int_equal(system("rm -r \"$BASE\""), 0); /* NOLINT(cert-env33-c): a fixed command */
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_history_ends_where_sampling_broke_down) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

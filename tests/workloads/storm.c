/*
 * storm COUNT SECONDS FOLDER EACH PROGRAM [ARGUMENTS]: runs the program COUNT times, evenly over that time,
 * and prints how many a second that came to: fewer if the machine was too slow. They run in the cgroup
 * FOLDER; or unless EACH is 0, in a new one below it for each EACH of them.
 */
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "tests/workloads/steps.h"

enum {
	MOST_AT_ONCE = 16
};

/* Born in the cgroup, since moving into one waits for a grace period. */
static void spawn(int cgroup, char **command)
{
	struct clone_args arguments = { .flags = CLONE_INTO_CGROUP,
					.exit_signal = SIGCHLD,
					.cgroup = cgroup };
	long pid = syscall(SYS_clone3, &arguments, sizeof(arguments));

	if (pid < 0)
		err(1, "clone3");
	if (pid == 0) {
		execv(command[0], command);
		err(1, "%s", command[0]);
	}
}

struct pace {
	u64 began, spacing, end;
	long done;
};

static void run_some(int cgroup, char **command, long count, struct pace *pace)
{
	for (long running = 0; count-- && clock_now() < pace->end; running++) {
		struct timespec due = clock_timespec(pace->began + pace->done++ * pace->spacing);

		while (running && waitpid(-1, NULL, running < MOST_AT_ONCE ? WNOHANG : 0) > 0)
			running--;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		spawn(cgroup, command);
	}
	while (wait(NULL) > 0)
		;
}

int main(int argc, char **argv)
{
	if (argc < 6)
		errx(2, "usage: storm COUNT SECONDS FOLDER EACH PROGRAM [ARGUMENTS]");
	long count = number(argv[1]), each = number(argv[4]);
	u64 began = clock_now(), length = number(argv[2]) * NS_PER_SECOND;
	struct pace pace = { began, length / count, began + length, 0 };
	int folder = open(argv[3], O_RDONLY | O_CLOEXEC);

	if (!each)
		run_some(folder, argv + 5, count, &pace);
	while (each && pace.done < count && clock_now() < pace.end) {
		char name[32];

		snprintf(name, sizeof(name), "short-%ld", pace.done);
		if (mkdirat(folder, name, 0755))
			err(1, "mkdir %s", name);
		int cgroup = openat(folder, name, O_RDONLY | O_CLOEXEC);

		run_some(cgroup, argv + 5, each, &pace);
		if (close(cgroup) || unlinkat(folder, name, AT_REMOVEDIR))
			err(1, "rmdir %s", name);
	}
	printf("%.0f\n", (double)pace.done * NS_PER_SECOND / (double)length);
	return 0;
}

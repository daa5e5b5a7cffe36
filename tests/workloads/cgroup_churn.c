/* cgroup_churn FOLDER COUNT PAGES: makes a cgroup in FOLDER, has a child fault on PAGES there, removes it,
 * and repeats. */
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/workloads/steps.h"

int main(int argc, char **argv)
{
	if (argc != 4 || chdir(argv[1]))
		errx(2, "usage: cgroup_churn FOLDER COUNT PAGES");
	for (long i = 0; i < number(argv[2]); i++) {
		char name[32];

		snprintf(name, sizeof(name), "c%ld", i);
		if (mkdir(name, 0755))
			err(1, "mkdir %s", name);
		/* Born in the cgroup, since moving into one waits for a grace period. */
		int folder = open(name, O_RDONLY | O_CLOEXEC);
		struct clone_args arguments = { .flags = CLONE_INTO_CGROUP,
						.exit_signal = SIGCHLD,
						.cgroup = folder };

		if (syscall(SYS_clone3, &arguments, sizeof(arguments)) == 0) {
			touch(argv[3]);
			_exit(0);
		}
		if (wait(NULL) < 0 || close(folder) || rmdir(name))
			err(1, "%s", name);
	}
	return 0;
}

/*
 * ping_pong ROUNDS CGROUP_A CGROUP_B: two processes on one CPU, each in its cgroup, pass a byte back and
 * forth. Prints the ns that a switch took in the best of many short bursts, which other work has not
 * disturbed.
 */
#include <stdio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "tests/workloads/steps.h"

enum {
	BURST = 500
};

int main(int argc, char **argv)
{
	int there[2], back[2];
	u64 best = UINT64_MAX;
	char byte = 0;

	if (argc != 4 || pipe(there) || pipe(back))
		errx(2, "usage: ping_pong ROUNDS CGROUP_A CGROUP_B");
	pin_to(sched_getcpu());
	if (fork() == 0) {
		join(argv[3]);
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return 0;
	}
	join(argv[2]);
	for (long round = 0; round < number(argv[1]); round += BURST) {
		u64 start = clock_now();

		for (int i = 0; i < BURST; i++)
			if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
				err(1, "pipe");
		u64 took = clock_now() - start;

		best = MIN(best, took);
	}
	close(there[1]);
	wait(NULL);
	printf("%.1f\n", (double)best / (2 * BURST));
	return 0;
}

/*
 * Waits in known ways. Four threads named "idle" wait for good in idle_wait(); when they do, it prints
 *"ready". Each step runs for MS ms, and prints its name and the ns that it spent off the CPU.
 *
 *	waits MS STEP...	nap, disk (in the current folder), busy, or forever
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define FRAME __attribute__((noipa))

enum {
	IDLE_THREADS = 4
};

static pthread_barrier_t started;

FRAME static void idle_wait(void)
{
	for (;;)
		pause();
}

static void *idle_thread(void *unused)
{
	pthread_setname_np(pthread_self(), "idle");
	pthread_barrier_wait(&started);
	idle_wait();
	return NULL;
}

FRAME static void nap(u64 end)
{
	while (clock_now() < end)
		usleep(10000);
}

FRAME static void disk(u64 end)
{
	int fd = open("written", O_WRONLY | O_CREAT | O_SYNC | O_CLOEXEC, 0600);

	while (clock_now() < end)
		if (pwrite(fd, &end, sizeof(end), 0) < 0)
			err(1, "written");
	close(fd);
}

FRAME static void busy(u64 end)
{
	while (clock_now() < end)
		continue;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 3)
		errx(2, "usage: waits MS STEP...");
	pthread_barrier_init(&started, NULL, IDLE_THREADS + 1);
	for (int i = 0; i < IDLE_THREADS; i++)
		pthread_create(&thread, NULL, idle_thread, NULL);
	pthread_barrier_wait(&started);
	dprintf(1, "ready\n");
	for (int i = 2; i < argc; i++) {
		u64 start = clock_now(), cpu_start = clock_read(CLOCK_THREAD_CPUTIME_ID);
		u64 end = start + strtoull(argv[1], NULL, 10) * NS_PER_MS;

		if (text_equal(argv[i], "nap"))
			nap(end);
		else if (text_equal(argv[i], "disk"))
			disk(end);
		else if (text_equal(argv[i], "busy"))
			busy(end);
		else
			idle_wait();

		u64 cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_start;

		dprintf(1, "%s %llu\n", argv[i], clock_now() - start - cpu_time);
	}
	return 0;
}

/*
 * Waits in known ways. Four threads named "idle" wait for good in idle_wait(); when they do, it prints
 * "ready". Each step runs for MS ms, and prints its name and the ns that it spent off the CPU: as measured
 * inside its function, and around it. They differ by any wait in its first or last instructions.
 *
 *	waits MS STEP...	nap, disk (in the current folder), busy, or forever
 *				or trail: leaves a child whose 200 threads end one by one as the step does
 *				or protect: naps briefly, and switches a page between writable and executable
 *				or reload: loads two libraries in turn, and naps in deep stacks below them
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define FRAME __attribute__((noipa))

enum {
	IDLE_THREADS = 4,
	TRAILING_THREADS = 200,
	TRAILING_GAP_NS = 50000,
	RELOAD_DEPTH = 300,
	NAPS_A_LOAD = 8,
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

struct step {
	u64 start, cpu_start, end;
};

static inline __attribute__((always_inline)) struct step begin_step(u64 length)
{
	u64 start = clock_now(), cpu_start = clock_read(CLOCK_THREAD_CPUTIME_ID);

	return (struct step){ start, cpu_start, start + length };
}

/* Each step measures itself, so that a wait in the reading of a clock is also under its name. */
static inline __attribute__((always_inline)) u64 time_off_cpu(struct step step)
{
	u64 cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID) - step.cpu_start;

	return clock_now() - step.start - cpu_time;
}

FRAME static u64 nap(u64 length)
{
	struct step step = begin_step(length);

	while (clock_now() < step.end)
		usleep(10000);
	return time_off_cpu(step);
}

FRAME static u64 disk(u64 length)
{
	int fd = open("written", O_WRONLY | O_CREAT | O_SYNC | O_CLOEXEC, 0600);
	struct step step = begin_step(length);

	while (clock_now() < step.end)
		if (pwrite(fd, &step, sizeof(step), 0) < 0)
			err(1, "written");
	close(fd);
	return time_off_cpu(step);
}

FRAME static u64 busy(u64 length)
{
	struct step step = begin_step(length);

	while (clock_now() < step.end)
		continue;
	return time_off_cpu(step);
}

static u64 protect(u64 length)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct step step = begin_step(length);

	for (bool executable = false; clock_now() < step.end; executable = !executable) {
		if (mprotect(page, 1, PROT_READ | (executable ? PROT_EXEC : PROT_WRITE)))
			err(1, "mprotect");
		usleep(100);
	}
	return time_off_cpu(step);
}

FRAME static void nap_below(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		nap_below(depth - 1);
	if (depth < NAPS_A_LOAD)
		usleep(200);
}

static void nap_deeply(void)
{
	nap_below(RELOAD_DEPTH);
}

static u64 reload(u64 length)
{
	struct step step = begin_step(length);

	for (bool other = false; clock_now() < step.end; other = !other) {
		void *library =
			dlopen(other ? "$ORIGIN/stacks_plugin_b.so" : "$ORIGIN/stacks_plugin_a.so", RTLD_NOW);
		void (*call)(void (*)(void)) =
			library ? dlsym(library, other ? "plugin_b" : "plugin_a") : NULL;

		if (!call)
			errx(1, "%s", dlerror());
		call(nap_deeply);
		dlclose(library);
	}
	return time_off_cpu(step);
}

FRAME static void *sleep_until(void *time)
{
	struct timespec end = clock_timespec(*(const u64 *)time);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
	return NULL;
}

static u64 trail(u64 length)
{
	static u64 ends[TRAILING_THREADS];
	struct step step = begin_step(length);
	pthread_t thread;

	if (fork()) {
		sleep_until(&step.end);
		return time_off_cpu(step);
	}
	pthread_setname_np(pthread_self(), "trailing");
	for (u64 i = 0; i < TRAILING_THREADS; i++) {
		ends[i] = step.end + i * TRAILING_GAP_NS;
		pthread_create(&thread, NULL, sleep_until, &ends[i]);
	}
	pthread_exit(NULL);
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
		u64 (*step)(u64) = text_equal(argv[i], "nap")	    ? nap
				   : text_equal(argv[i], "disk")    ? disk
				   : text_equal(argv[i], "trail")   ? trail
				   : text_equal(argv[i], "protect") ? protect
				   : text_equal(argv[i], "reload")  ? reload
								    : busy;

		if (text_equal(argv[i], "forever"))
			idle_wait();
		struct step around = begin_step(0);
		u64 inside = step(strtoull(argv[1], NULL, 10) * NS_PER_MS);

		dprintf(1, "%s %llu %llu\n", argv[i], inside, time_off_cpu(around));
	}
	return 0;
}

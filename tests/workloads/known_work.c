/*
 * Does an amount of work that is known in advance, for tests of counts. The arguments are steps, run in
 * order:
 *
 *   spin MS          use this much CPU time         touch PAGES    fault on fresh pages
 *   populate PAGES   map pages without a fault      segv COUNT     take faults that end in a signal handler
 *   nap COUNT        sleep this many times          loop COUNT     run twice this many instructions
 *   getppid COUNT    make this system call          name TEXT      rename the thread
 *   join FOLDER      move to a cgroup               await FILE     sleep until the file exists
 *   create FILE      make a file                    pin CPU        move to a CPU
 *   threads COUNT    that many threads do the remaining steps, and this one waits for them
 *   fork COUNT       that many children exec the remaining steps, and this process waits for them
 *   also COUNT       likewise, and this process does them too
 *   heir FILE        the main thread exits; another awaits the file, and execs the remaining steps
 *   usurper FILE     likewise, but the main thread sleeps until the exec ends it
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "tests/workloads/steps.h"

static sigjmp_buf after_fault;

static void loop(const char *count)
{
	long left = number(count);

#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(left) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#endif
}

static void spin(const char *ms)
{
	u64 end = clock_read(CLOCK_THREAD_CPUTIME_ID) + number(ms) * NS_PER_MS;

	while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
		loop("20000");
}

static void populate(const char *pages)
{
	touch_mapped(number(pages), MAP_POPULATE);
}

static void leave_fault(int signal_number)
{
	siglongjmp(after_fault, 1);
}

static void segv(const char *count)
{
	volatile char *forbidden = map_pages(1, PROT_NONE, 0);

	signal(SIGSEGV, leave_fault);
	for (volatile long i = 0; i < number(count); i++)
		if (!sigsetjmp(after_fault, 1))
			*forbidden = 1;
}

static void nap(const char *count)
{
	for (long i = 0; i < number(count); i++)
		usleep(200);
}

static void call_getppid(const char *count)
{
	for (long i = 0; i < number(count); i++)
		getppid();
}

static void name(const char *text)
{
	prctl(PR_SET_NAME, text);
}

static void await(const char *path)
{
	while (access(path, F_OK))
		usleep(5000);
}

static void create(const char *path)
{
	close(creat(path, 0644));
}

static void pin(const char *cpu)
{
	pin_to(number(cpu));
}

static const struct {
	const char *name;
	void (*run)(const char *argument);
} simple_steps[] = {
	{ "spin", spin }, { "touch", touch }, { "populate", populate },	   { "segv", segv },
	{ "nap", nap },	  { "loop", loop },   { "getppid", call_getppid }, { "name", name },
	{ "join", join }, { "await", await }, { "create", create },	   { "pin", pin },
};

static void *run_steps(void *steps);

static void run_in_threads(long count, char **steps)
{
	pthread_t threads[count];

	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run_steps, steps);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void run_in_children(long count, char **steps, bool here_too)
{
	steps[-1] = "known_work";
	for (long i = 0; i < count; i++)
		if (fork() == 0)
			_exit(execv("/proc/self/exe", steps - 1));
	if (here_too)
		run_steps(steps);
	while (wait(NULL) > 0)
		;
}

static void *exec_later(void *argument)
{
	char **words = argument;

	await(MOVE_LEAVING(words[0], "known_work"));
	_exit(execv("/proc/thread-self/exe", words));
}

static void leave_to_heir(char **file_and_steps, bool stays)
{
	pthread_t heir;

	pthread_create(&heir, NULL, exec_later, file_and_steps);
	if (stays)
		pause();
	pthread_exit(NULL);
}

static void *run_steps(void *steps)
{
	for (char **step = steps; step[0] && step[1]; step += 2) {
		size_t i = 0;

		while (i < ARRAY_SIZE(simple_steps) && !text_equal(step[0], simple_steps[i].name))
			i++;
		if (i < ARRAY_SIZE(simple_steps)) {
			simple_steps[i].run(step[1]);
			continue;
		}
		if (text_equal(step[0], "threads"))
			run_in_threads(number(step[1]), step + 2);
		else if (text_equal(step[0], "fork") || text_equal(step[0], "also"))
			run_in_children(number(step[1]), step + 2, text_equal(step[0], "also"));
		else if (text_equal(step[0], "heir") || text_equal(step[0], "usurper"))
			leave_to_heir(step + 1, text_equal(step[0], "usurper"));
		else
			errx(2, "no such step: %s", step[0]);
		break;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	run_steps(argv + 1);
	return 0;
}

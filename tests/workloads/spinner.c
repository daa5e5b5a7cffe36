/*
 * Spins in functions with known names, for tests of `record`. Each function uses MS ms of CPU time.
 *
 *   spinner work MS        in work()
 *   spinner shares MS      three quarters in heavy(), then a quarter in light()
 *   spinner late MS        in late_work(), on a thread that outlives the main one
 *   spinner names MS       in work(), on three threads with awkward names
 *   spinner births PAGES   starts threads, from the last of many, until SIGUSR1; then each does `faults`
 *                          and getppid()
 *   spinner relay PAGES    the same, but each thread starts the next
 *   spinner churn MS       starts threads that live that long, for ever
 *   spinner stuck COUNT    has that many threads in an uninterruptible wait, for ever
 *   spinner moved MS       in work(), in a copy of its mapping that mremap() has moved
 *   spinner faults PAGES   faults on that many pages in touch()
 *   spinner remaps COUNT   maps executable memory that many times
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Keeps a function whole, apart from its twins, and on the stack. */
#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

/* Passed in, so that a spinner refers to nothing outside itself and can run at any address. */
typedef u64 cpu_clock(void);

#define SPINNER(name)                                                      \
	OWN_FRAME static void name(cpu_clock *cpu_time, u64 ns)            \
	{                                                                  \
		for (u64 end = cpu_time() + ns; cpu_time() < end;)         \
			for (volatile int turn = 0; turn < 500000; turn++) \
				;                                          \
	}
SPINNER(work)
SPINNER(heavy)
SPINNER(light)
SPINNER(late_work)

static u64 cpu_time(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static u64 duration;

static void *run_late(void *unused)
{
	late_work(cpu_time, duration);
	return NULL;
}

static void *run_named(void *name)
{
	prctl(PR_SET_NAME, name);
	work(cpu_time, duration);
	return NULL;
}

static void start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, argument))
		errx(1, "cannot start a thread");
}

/* The linker's name for the start of the file, whose offsets and addresses run in step. */
extern const char __ehdr_start[]; /* NOLINT(bugprone-reserved-identifier) */

static void work_elsewhere(void)
{
	size_t offset = (uintptr_t)work - (uintptr_t)__ehdr_start, size = offset + 4096;
	char *first =
		mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
	char *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mremap(first, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, room) != room)
		err(1, "mremap");
	((void (*)(cpu_clock *, u64))(room + offset))(cpu_time, duration);
}

OWN_FRAME static void touch(size_t pages)
{
	size_t page = getpagesize();
	char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, pages * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)memory)[i * page] = 1;
}

enum {
	MOST_BORN = 4000
};

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static volatile sig_atomic_t told;
static size_t pages_each;
static _Atomic int born;
static _Atomic bool relay_ended;

static void *run_faults(void *unused)
{
	pthread_rwlock_rdlock(&gate);
	touch(pages_each);
	getppid();
	return NULL;
}

static void on_signal(int number)
{
	told = true;
}

static void *run_relay(void *unused)
{
	usleep(700);
	if (told || born == MOST_BORN) {
		relay_ended = true;
	} else {
		born++;
		start_thread(run_relay, NULL);
	}
	return run_faults(NULL);
}

static void *give_births(void *in_relay)
{
	pthread_rwlock_wrlock(&gate);
	if (in_relay) {
		born++;
		start_thread(run_relay, NULL);
	}
	for (; !in_relay && !told && born < MOST_BORN; born++) {
		start_thread(run_faults, NULL);
		usleep(born < 200 ? 0 : 700);
	}
	while (!told || (in_relay && !relay_ended))
		usleep(1000);
	printf("%d\n", born);
	pthread_rwlock_unlock(&gate);
	return NULL;
}

/* Makes way for give_births(), so that a profiler comes to that thread late. */
static void *run_idle(void *unused)
{
	while (!told)
		usleep(100000);
	return NULL;
}

static void *run_briefly(void *unused)
{
	pthread_detach(pthread_self());
	usleep(duration / NS_PER_US);
	return NULL;
}

static int wait_for_parents_end(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pause();
}

static void *run_stuck(void *unused)
{
	_Alignas(16) char stack[16 << 10];

	clone(wait_for_parents_end, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	u64 amount;

	if (argc != 3 || !text_to_u64(argv[2], &amount))
		errx(2, "usage: spinner MODE AMOUNT");
	duration = amount * NS_PER_MS;
	if (text_equal(argv[1], "work")) {
		work(cpu_time, duration);
	} else if (text_equal(argv[1], "shares")) {
		heavy(cpu_time, duration / 4 * 3);
		light(cpu_time, duration / 4);
	} else if (text_equal(argv[1], "late")) {
		start_thread(run_late, NULL);
		pthread_exit(NULL);
	} else if (text_equal(argv[1], "names")) {
		start_thread(run_named, "[io pool 3]");
		start_thread(run_named, "a;b");
		start_thread(run_named, "x) 1 (y");
		pthread_exit(NULL);
	} else if (text_equal(argv[1], "births") || text_equal(argv[1], "relay")) {
		pages_each = amount;
		signal(SIGUSR1, on_signal);
		for (int i = 0; i < 100; i++)
			start_thread(run_idle, NULL);
		start_thread(give_births, text_equal(argv[1], "relay") ? argv : NULL);
		pthread_exit(NULL);
	} else if (text_equal(argv[1], "churn")) {
		for (;; usleep(300))
			start_thread(run_briefly, NULL);
	} else if (text_equal(argv[1], "stuck")) {
		while (amount--)
			start_thread(run_stuck, NULL);
		pause();
	} else if (text_equal(argv[1], "moved")) {
		work_elsewhere();
	} else if (text_equal(argv[1], "faults")) {
		touch(amount);
	} else if (text_equal(argv[1], "remaps")) {
		while (amount--)
			munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	} else {
		errx(2, "unknown mode '%s'", argv[1]);
	}
	return 0;
}

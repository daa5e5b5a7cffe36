/*
 * Spends CPU time under stacks of known shapes, built without frame pointers.
 *
 *	stacks MS SHAPE...	each shape for MS ms of CPU time
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* Each such function has its own frame under its own name. */
#define FRAME __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static u64 budget;
static char *program;

static u64 deadline(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID) + budget;
}

static bool before(u64 end)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID) < end;
}

#define FOR_THE_BUDGET() for (u64 end_ = deadline(); before(end_);)

FRAME static void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		NO_TAIL_CALL();
}

FRAME static void burn(void)
{
	FOR_THE_BUDGET()
	spin(100000);
}

FRAME static void recurse(int levels) /* NOLINT(misc-no-recursion) */
{
	if (levels > 1)
		recurse(levels - 1);
	else
		burn();
	NO_TAIL_CALL();
}

FRAME static void deep(void)
{
	recurse(900);
	NO_TAIL_CALL();
}

FRAME static void too_deep(void)
{
	recurse(2000);
	NO_TAIL_CALL();
}

/* Most of its frame is never touched, so those pages cannot be read. */
FRAME static void wide(void)
{
	char buffer[150 << 10];

	__asm__ volatile("" : : "r"(buffer) : "memory");
	burn();
	NO_TAIL_CALL();
}

static volatile sig_atomic_t awaited;

FRAME static void handler(int number)
{
	if (awaited)
		burn();
	awaited = 0;
}

/* A leaf, so on arm64 its return address is only in a register. */
FRAME static void interrupted(void)
{
	for (awaited = 1; awaited;)
		NO_TAIL_CALL();
}

static inline __attribute__((always_inline)) void await_signal(int flags)
{
	struct itimerspec often = { clock_timespec(NS_PER_MS), clock_timespec(NS_PER_MS) };
	timer_t timer;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer) || timer_settime(timer, 0, &often, NULL))
		err(1, "timer");
	interrupted();
	timer_delete(timer);
}

FRAME static void signalled(void)
{
	await_signal(0);
}

FRAME static void other_stack(void)
{
	static char stack[64 << 10];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	await_signal(SA_ONSTACK);
}

FRAME static void realigned_frame(int size)
{
	char aligned[64] __attribute__((aligned(64)));
	char variable[size];

	__asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
	burn();
	NO_TAIL_CALL();
}

FRAME static void realigned(void)
{
	realigned_frame(100);
	NO_TAIL_CALL();
}

/* With LD_BIND_NOT=1 each call goes through ld.so's resolver. */
FRAME static void plt(void)
{
	FOR_THE_BUDGET()
	for (int i = 0; i < 2000; i++)
		sched_getcpu();
}

FRAME static void vdso(void)
{
	FOR_THE_BUDGET()
	for (int i = 0; i < 200; i++)
		clock_now();
}

FRAME static void system_calls(void)
{
	FOR_THE_BUDGET()
	for (int i = 0; i < 200; i++)
		getppid();
}

/* Generated code that keeps a frame pointer, and calls its argument. */
FRAME static void generated(void)
{
#ifdef __aarch64__
	/* stp x29, x30, [sp, -48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 48; ret */
	static const u32 code[] = { 0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd, 0xd65f03c0 };
#else
	/* push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave; ret */
	static const u8 code[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x20, 0xff, 0xd7, 0xc9, 0xc3 };
#endif
	char *memory = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	memcpy(memory, code, sizeof(code));
	__builtin___clear_cache(memory, memory + sizeof(code));
	((void (*)(void (*)(void)))memory)(burn);
	/* On arm64, only a caller with a frame record of its own can be found from the frame pointer. */
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)) : "memory");
}

FRAME static void *in_thread(void *unused)
{
	burn();
	NO_TAIL_CALL();
	return NULL;
}

FRAME static void threads(void)
{
	pthread_t ids[2];

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		pthread_create(&ids[i], NULL, in_thread, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		pthread_join(ids[i], NULL);
}

FRAME static void burn_for_a(void)
{
	burn();
	NO_TAIL_CALL();
}

FRAME static void burn_for_b(void)
{
	burn();
	NO_TAIL_CALL();
}

/* Loads two libraries of one size in turn, at one address. The sampled code itself is in neither. */
FRAME static void plugins(void)
{
	enum {
		TURNS = 20
	};
	void *first_base = NULL;

	budget /= TURNS;
	for (int turn = 0; turn < TURNS; turn++) {
		char path[4096], name[] = "plugin_?";
		Dl_info where;

		name[7] = "ab"[turn % 2];
		snprintf(path, sizeof(path), "%s_%s.so", program, name);

		void *library = dlopen(path, RTLD_NOW);
		void (*function)(void (*)(void)) = library ? dlsym(library, name) : NULL;

		if (!function || !dladdr(function, &where))
			errx(1, "%s", dlerror());
		first_base = first_base ?: where.dli_fbase;
		if (where.dli_fbase != first_base)
			errx(1, "the libraries did not share an address");
		function(turn % 2 ? burn_for_b : burn_for_a);
		dlclose(library);
	}
	budget *= TURNS;
}

FRAME static void brief(void)
{
	burn();
	NO_TAIL_CALL();
}

/* Children that burn for 2 ms, exec, and burn for 3 ms more. */
FRAME static void processes(void)
{
	for (u64 spent = 0; spent < budget; spent += 5 * NS_PER_MS) {
		if (fork() == 0) {
			budget = 2 * NS_PER_MS;
			burn();
			execl(program, program, "3", "brief", NULL);
			_exit(1);
		}
		wait(NULL);
	}
}

enum {
	TREE_LEVELS = 13
};

static void right(unsigned int path, int levels);

#define DEFINE_BRANCH(name)                                               \
	FRAME static void name(unsigned int path, int levels)             \
	{                                                                 \
		if (levels > 1)                                           \
			(path & 1 ? left : right)(path >> 1, levels - 1); \
		else                                                      \
			spin(3000);                                       \
		NO_TAIL_CALL();                                           \
	}
DEFINE_BRANCH(left)  /* NOLINT(misc-no-recursion) */
DEFINE_BRANCH(right) /* NOLINT(misc-no-recursion) */

/* Walks only the paths whose number of left turns has this parity. */
static inline __attribute__((always_inline)) void walk_tree(int parity)
{
	unsigned int path = 0;

	FOR_THE_BUDGET()
	for (int i = 0; i < 64; i++) {
		path = (path + 1) % (1 << TREE_LEVELS);
		if (__builtin_parity(path) == parity)
			(path & 1 ? left : right)(path >> 1, TREE_LEVELS);
	}
}

FRAME static void even(void)
{
	walk_tree(0);
}

FRAME static void odd(void)
{
	walk_tree(1);
}

#define SHAPE(name)         \
	{                   \
#name, name \
	}

static const struct shape {
	const char *name;
	void (*run)(void);
} shapes[] = {
	SHAPE(deep),	     SHAPE(too_deep),  SHAPE(wide),    SHAPE(signalled),
	SHAPE(other_stack),  SHAPE(realigned), SHAPE(plt),     SHAPE(vdso),
	SHAPE(system_calls), SHAPE(generated), SHAPE(threads), SHAPE(plugins),
	SHAPE(brief),	     SHAPE(processes), SHAPE(even),    SHAPE(odd),
};

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: stacks MS SHAPE...");
	program = argv[0];
	budget = strtoull(argv[1], NULL, 10) * NS_PER_MS;
	for (int i = 2; i < argc; i++) {
		const struct shape *shape = shapes;

		while (strcmp(shape->name, argv[i]) != 0)
			if (++shape == shapes + ARRAY_SIZE(shapes))
				errx(2, "no shape is called %s", argv[i]);
		shape->run();
	}
	return 0;
}

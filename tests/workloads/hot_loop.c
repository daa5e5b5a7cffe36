/*
 * Loops whose time is in one known place, for tests of `annotate`.
 *
 *   hot_loop divide MS     spends that much CPU time in divide(), nearly all of it on one division
 *   hot_loop touch PAGES   faults on that many pages in touch(), with one store
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	ROUNDS = 1000000
};

static volatile unsigned long divisor = 7;

__attribute__((noinline)) unsigned long divide(unsigned long value)
{
	for (int i = 0; i < ROUNDS; i++)
		value = ~value / divisor; /* the division */
	return value;
}

__attribute__((noinline)) void touch(volatile char *memory, long pages, long size)
{
	for (long i = 0; i < pages; i++)
		memory[i * size] = 1; /* the store */
}

int main(int argc, char **argv)
{
	long amount = argc == 3 ? strtol(argv[2], NULL, 10) : 0, size = sysconf(_SC_PAGESIZE);

	if (amount <= 0)
		return 2;
	if (strcmp(argv[1], "touch") == 0) {
		char *memory = mmap(NULL, amount * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		madvise(memory, amount * size, MADV_NOHUGEPAGE);
		touch(memory, amount, size);
		return 0;
	}
	while (clock() < amount * (CLOCKS_PER_SEC / 1000))
		divide(amount);
	return 0;
}

/*
 * Spins in the function WORK, which the compiler's command line names, for so many milliseconds of CPU time
 * or without end. Tests build it in many ways, with other compilers' programs beside it in this folder.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void inner_step(unsigned long i)
{
	sink = sink * 31 + i;
}

static inline __attribute__((always_inline)) void outer_step(unsigned long i)
{
	inner_step(i);
	sink = sink ^ i >> 3;
}

static __attribute__((noinline)) void WORK(void)
{
	for (unsigned long i = 0; i < 2000000; i++)
		outer_step(i);
}

int main(int argc, char **argv)
{
	long limit = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	puts("ready");
	fflush(stdout);
	while (!limit || clock() / (CLOCKS_PER_SEC / 1000) < limit)
		WORK();
	return 0;
}

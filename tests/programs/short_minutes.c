/*
 * For LD_PRELOAD. From $START on, the time of day gains a minute each second and always ends in :58, so
 * whoever waits for the end of the minute waits 2 seconds.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = (int)syscall(SYS_clock_gettime, clock, time);
	time_t start = strtol(getenv("START") ?: "0", NULL, 10);

	if (clock == CLOCK_REALTIME)
		*time = (struct timespec){ .tv_sec = (start / 60 + time->tv_sec - start) * 60 + 58 };
	return result;
}

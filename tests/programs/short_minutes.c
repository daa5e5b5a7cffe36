/*
 * For LD_PRELOAD. From START on, the time of day gains a minute each second and always ends in :58, so
 * whoever waits for the end of the minute waits 2 seconds.
 */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = (int)syscall(SYS_clock_gettime, clock, time);

	if (clock == CLOCK_REALTIME)
		*time = (struct timespec){ .tv_sec = (START / 60 + time->tv_sec - START) * 60 + 58 };
	return result;
}

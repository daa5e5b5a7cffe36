/* Relates the other clocks that the kernel stamps things with to that of samples, CLOCK_MONOTONIC. */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"

/* CLOCK_BOOTTIME runs on during a suspend, so a time from before one comes out too early. */
static inline u64 time_from_boot_time(u64 time)
{
	u64 suspended = clock_read(CLOCK_BOOTTIME);

	suspended -= MIN(suspended, clock_now());
	return time - MIN(time, suspended);
}

/* Negative if it is before the boot. */
static inline s64 time_from_wall_time(struct timespec time)
{
	return (s64)((u64)time.tv_sec * NS_PER_SECOND + time.tv_nsec - clock_read(CLOCK_REALTIME) +
		     clock_now());
}

/* A file's mtime can be set at will, and its ctime also moves with chmod or rename. A write moves both. */
static inline bool file_written_after(const struct stat *status, u64 time)
{
	return MIN(time_from_wall_time(status->st_mtim), time_from_wall_time(status->st_ctim)) > (s64)time;
}

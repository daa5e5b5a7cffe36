/*
 * The user and system time that the kernel has booked for a target, behind the events user_time and
 * system_time.
 */
#pragma once

#include "target/target.h"

struct cpu_time {
	u64 user_ns, system_ns;
};

/*
 * Running totals, in whole ticks until a launched command is reaped. False if a task has gone, and its times
 * with it.
 */
bool cpu_time_read(const struct target *target, struct cpu_time *out);

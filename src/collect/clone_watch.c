#include "collect/clone_watch.h"

#include "base/clock.h"
#include "collect/event_open.h"
#include "target/proc.h"

/* Of CPU time: some ten times what it takes to make a thread. */
#define CLONE_TIME (300 * NS_PER_US)

/* Inside clone() a thread sleeps only in the uninterruptible way. */
static bool is_at_rest(pid_t tid)
{
	AUTO_STRVEC strvec fields = { 0 };

	return !proc_read_stat(tid, false, &fields) || !fields.count || !strchr("RD", fields.items[0][0]);
}

/* /proc has a running thread's time only as of the last tick. Without the event, time stands still. */
static u64 cpu_time_of(struct clone_watch *watch, pid_t tid)
{
	struct map_entry *clock = map_insert(&watch->clocks, tid);
	u64 time;

	clock->number = clock->number ?: (u64)(event_open_clock(tid) + 1);
	return read((int)clock->number - 1, &time, sizeof(time)) == sizeof(time) ? time : 0;
}

struct clone_look clone_watch_look(struct clone_watch *watch, pid_t tid)
{
	if (is_at_rest(tid))
		return (struct clone_look){ .at_rest = true };
	return (struct clone_look){ .cpu_time = cpu_time_of(watch, tid) };
}

bool clone_watch_passed(struct clone_look first, struct clone_look second)
{
	return second.at_rest || second.cpu_time >= first.cpu_time + CLONE_TIME;
}

void clone_watch_free(struct clone_watch *watch)
{
	map_for_each(clock, &watch->clocks)
		if (clock->number)
			close((int)clock->number - 1);
	map_free(&watch->clocks);
}

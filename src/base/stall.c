#include "base/stall.h"

#include <fcntl.h>
#include <signal.h>

#include "base/signals.h"

enum {
	GRACE_SECONDS = 3
};

static void on_tick(int number, siginfo_t *tick, void *interrupted)
{
	struct stall_guard *guard = tick->si_ptr;
	int saved = errno;

	if (tick->si_code == SI_TIMER && signals_end_was_asked() && ++guard->idle_seconds >= GRACE_SECONDS) {
		AUTO_CLOSE int dead_end = open("/", O_PATH | O_CLOEXEC);

		guard->gave_up = dup3(dead_end, guard->fd, O_CLOEXEC) >= 0;
	}
	errno = saved;
}

void stall_guard_start(struct stall_guard *guard, int fd)
{
	static const struct sigaction action = { .sa_sigaction = on_tick,
						 .sa_flags = SA_SIGINFO | SA_RESTART };
	static const struct itimerspec each_second = { .it_value.tv_sec = 1, .it_interval.tv_sec = 1 };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGRTMIN,
				  .sigev_value.sival_ptr = guard,
				  ._sigev_un._tid = gettid() };
	sigset_t ticks;

	*guard = (struct stall_guard){ .fd = fd };
	sigaction(SIGRTMIN, &action, NULL);
	sigemptyset(&ticks);
	sigaddset(&ticks, SIGRTMIN);
	pthread_sigmask(SIG_UNBLOCK, &ticks, NULL);
	guard->has_timer = !timer_create(CLOCK_MONOTONIC, &event, &guard->timer);
	if (guard->has_timer)
		timer_settime(guard->timer, 0, &each_second, NULL);
}

void stall_guard_stop(struct stall_guard *guard)
{
	if (guard->has_timer)
		timer_delete(guard->timer);
}

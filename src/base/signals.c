#include "base/signals.h"

#include <signal.h>
#include <sys/signalfd.h>

static _Atomic bool has_taken_end;
static bool hangup_ends = true;

static sigset_t set_of(const int *numbers)
{
	sigset_t set;

	sigemptyset(&set);
	for (; *numbers; numbers++)
		sigaddset(&set, *numbers);
	return set;
}

struct error *signals_open(const int *numbers, int *fd)
{
	sigset_t set = set_of(numbers);

	*fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (*fd < 0)
		return error_system(errno, "cannot watch for signals");
	sigprocmask(SIG_BLOCK, &set, NULL);
	return NULL;
}

int signals_take(int fd)
{
	struct signalfd_siginfo signal;

	if (read(fd, &signal, sizeof(signal)) != sizeof(signal))
		return 0;
	int number = (int)signal.ssi_signo;

	if (number == SIGINT || number == SIGTERM || (hangup_ends && number == SIGHUP))
		has_taken_end = true;
	return number;
}

void signals_spare_writes(void)
{
	sigset_t set = set_of((int[]){ SIGPIPE, SIGXFSZ, 0 });

	sigprocmask(SIG_BLOCK, &set, NULL);
}

void signals_outlive_hangup(void)
{
	hangup_ends = false;
}

bool signals_end_is_waiting(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       (hangup_ends && sigismember(&pending, SIGHUP));
}

bool signals_end_was_asked(void)
{
	return has_taken_end || signals_end_is_waiting();
}

#include "cli/interrupt.h"

#include <fcntl.h>
#include <signal.h>

enum {
	GRACE_SECONDS = 2
};

static volatile sig_atomic_t input_fd;

static void end_input(int number)
{
	int saved = errno, empty = open("/dev/null", O_RDONLY | O_CLOEXEC);

	dup3(empty, input_fd, O_CLOEXEC);
	close(empty);
	errno = saved;
}

static void start_grace(int number)
{
	alarm(GRACE_SECONDS);
}

void interrupt_ends_input(const struct stored *stored)
{
	const struct perfdata_source *source = stored->stream ? stored->stream->sources.items : NULL;

	if (!source || source->seekable)
		return;
	input_fd = source->fd;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = end_input, .sa_flags = SA_RESTART }, NULL);
	sigaction(SIGINT,
		  &(struct sigaction){ .sa_handler = start_grace, .sa_flags = SA_RESTART | SA_RESETHAND },
		  NULL);
}

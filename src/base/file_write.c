/*
 * A live run blocks SIGINT and SIGTERM, and cannot read them while it waits for a pipe's reader. The pipe is
 * shared, so it cannot be made non-blocking. Instead a timer interrupts the write each second.
 */
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/signals.h"

enum {
	GRACE_SECONDS = 3 /* for a reader to take anything, once tally has been asked to end */
};

static void on_tick(int number)
{
}

static bool start_ticking(timer_t *timer)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN };

	event._sigev_un._tid = gettid();
	sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	if (timer_create(CLOCK_MONOTONIC, &event, timer))
		return false;
	timer_settime(*timer, 0, &(struct itimerspec){ .it_value.tv_sec = 1, .it_interval.tv_sec = 1 }, NULL);
	return true;
}

static bool write_until_stalled(int fd, const char *bytes, size_t size)
{
	int idle_seconds = 0;

	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, bytes + done, size - done);

		if (written >= 0) {
			done += written;
			idle_seconds = 0;
		} else if (errno != EINTR || (signals_end_was_asked() && ++idle_seconds == GRACE_SECONDS)) {
			return false;
		}
	}
	return true;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	struct stat status;
	timer_t timer;
	bool ticks = !fstat(fd, &status) && !S_ISREG(status.st_mode) && start_ticking(&timer);
	bool is_written = write_until_stalled(fd, bytes, size);

	if (ticks)
		timer_delete(timer);
	return is_written;
}

static ssize_t write_stream(void *fd, const char *bytes, size_t size)
{
	return file_write_all(*(int *)fd, bytes, size) ? (ssize_t)size : 0;
}

static int close_stream(void *cookie)
{
	AUTO_FREE int *fd = cookie;

	return close(*fd);
}

FILE *file_write_stream(int fd)
{
	if (fd < 0)
		return NULL;
	return fopencookie(mem_copy(&fd, sizeof(fd)), "w",
			   (cookie_io_functions_t){ .write = write_stream, .close = close_stream });
}

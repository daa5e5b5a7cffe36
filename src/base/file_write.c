/* Writes that a signal can end, though their reader has stalled. */
#include "base/file.h"
#include "base/stall.h"

bool file_write_all(int fd, const void *bytes, size_t size)
{
	STALL_GUARD(guard, fd);

	for (size_t done = 0; done < size; guard.idle_seconds = 0) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (written < 0) {
			errno = guard.gave_up ? EINTR : errno;
			return false;
		}
		done += written;
	}
	return true;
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

#include "out/held_output.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
	KEPT_BYTES = 64 * 1024
};

struct error *held_output_open(struct held_output *held)
{
	AUTO_CLOSE int empty = open("/dev/null", O_RDONLY | O_CLOEXEC);
	/* A pipe would block its writers, and one of them is the thread that would drain it. */
	AUTO_CLOSE int file = memfd_create("tally-output", MFD_CLOEXEC);

	if (empty < 0 || file < 0 || fcntl(file, F_SETFL, O_APPEND))
		return error_system(errno, "cannot hold messages back from the terminal");
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		held->originals[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
		if (held->originals[fd] >= 0)
			dup2(fd == STDIN_FILENO ? empty : file, fd);
	}
	held->fd = MOVE_FD(file);
	return NULL;
}

static off_t first_kept(const struct held_output *held)
{
	struct stat status;

	return fstat(held->fd, &status) ? 0 : MAX(status.st_size - KEPT_BYTES, 0);
}

void held_output_trim(const struct held_output *held)
{
	off_t first = first_kept(held);

	if (first)
		fallocate(held->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, first);
}

void held_output_read(const struct held_output *held, struct strbuf *out)
{
	off_t first = first_kept(held);
	size_t start = out->length;
	char block[4096];
	ssize_t size;

	while (out->length - start < KEPT_BYTES &&
	       (size = pread(held->fd, block, sizeof(block), first + (off_t)(out->length - start))) > 0)
		strbuf_add_bytes(out, block, size);
}

void held_output_release(struct held_output *held)
{
	static const char cut[] = "tally: earlier output was dropped; redirect it to keep all of it\n";
	int terminal = held->originals[STDERR_FILENO] >= 0 ? STDERR_FILENO : STDOUT_FILENO;
	off_t at = first_kept(held), end = at + KEPT_BYTES;
	char block[4096];
	ssize_t size;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (held->originals[fd] >= 0)
			dup2(held->originals[fd], fd);
		close_fd(&held->originals[fd]);
	}
	if (at)
		file_write_all(terminal, cut, strlen(cut));
	for (; at < end && (size = pread(held->fd, block, sizeof(block), at)) > 0; at += size)
		file_write_all(terminal, block, size);
	close_fd(&held->fd);
}

#include "live/record_file.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
	PRIVATE_MODE = 0600
};

/* The next version. Where the file system allows, it has no name until it is whole, so a kill leaves nothing.
 */
struct draft {
	int fd;
	char *path;
	bool named;
};

static void draft_discard(struct draft *draft)
{
	if (draft->named)
		unlink(draft->path);
	close_fd(&draft->fd);
	free(draft->path);
}

static bool draft_open(const struct record_file *file, struct draft *draft)
{
	draft->path = mem_format("%s/.tally-%08x%08x", file->folder, arc4random(), arc4random());
	draft->fd = open(file->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
	if (draft->fd < 0 && errno == EOPNOTSUPP) {
		draft->fd = open(draft->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
		draft->named = draft->fd >= 0;
	}
	return draft->fd >= 0;
}

/* Network file systems report a full disk only at the close. */
static bool draft_finish(struct draft *draft)
{
	AUTO_FREE char *link = mem_format("/proc/self/fd/%d", draft->fd);

	draft->named = draft->named || linkat(AT_FDCWD, link, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0;
	return draft->named && close(MOVE_FD(draft->fd)) == 0;
}

static struct error *cannot_write(const struct record_file *file)
{
	return error_system(errno, "cannot write %s", file->path);
}

struct error *record_file_open(struct record_file *file, const char *path)
{
	AUTO_VALUE(draft_discard) struct draft draft = { .fd = -1 };
	AUTO_FREE char *copy = mem_string(path);
	struct stat status;

	*file = (struct record_file){ .path = path, .folder = mem_string(dirname(copy)), .special_fd = -1 };
	bool exists = stat(path, &status) == 0;

	if (exists && !S_ISREG(status.st_mode))
		file->special_fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	else if ((exists || (errno == ENOENT && *path && path[strlen(path) - 1] != '/')) &&
		 draft_open(file, &draft))
		return NULL;
	return file->special_fd < 0 ? error_remedy(cannot_write(file), "Name another file with -o.") : NULL;
}

static bool keep_earlier_file(const struct record_file *file)
{
	AUTO_FREE char *old = mem_format("%s.old", file->path);

	return rename(file->path, old) == 0 || errno == ENOENT;
}

struct error *record_file_write(struct record_file *file, const void *bytes, size_t size)
{
	AUTO_VALUE(draft_discard) struct draft draft = { .fd = -1 };

	if (file->special_fd >= 0) {
		if (!file_write_all(file->special_fd, bytes, size))
			return cannot_write(file);
	} else {
		if (!draft_open(file, &draft) || !file_write_all(draft.fd, bytes, size) ||
		    !draft_finish(&draft))
			return cannot_write(file);
		if (!file->written && !keep_earlier_file(file))
			return error_system(errno, "cannot move %s to %s.old", file->path, file->path);
		if (rename(draft.path, file->path))
			return cannot_write(file);
		draft.named = false;
	}
	file->written = true;
	file->size = size;
	return NULL;
}

void record_file_close(struct record_file *file)
{
	if (file->folder)
		close_fd(&file->special_fd);
	free(MOVE(file->folder));
}

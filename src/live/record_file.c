#include "live/record_file.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/text.h"

static struct error *cannot_write(const struct record_file *file)
{
	return error_system(errno, "cannot write %s", file->path);
}

/* Renaming cannot replace a folder, nor another user's file in a folder such as /tmp. */
static bool may_replace(const char *folder, const char *path)
{
	struct stat of_folder, of_file;
	uid_t user = geteuid();

	if (lstat(path, &of_file) || stat(folder, &of_folder))
		return errno == ENOENT;
	errno = S_ISDIR(of_file.st_mode) ? EISDIR : EPERM;
	return !S_ISDIR(of_file.st_mode) && (!(of_folder.st_mode & S_ISVTX) || !user ||
					     user == of_file.st_uid || user == of_folder.st_uid);
}

/* Takes `real_path` over. False with errno set. */
static bool prepare_to_replace(struct record_file *file, char *real_path)
{
	AUTO_VALUE(draft_discard) struct draft draft = { .fd = -1 };
	AUTO_FREE char *copy = mem_string(real_path);

	file->real_path = real_path;
	file->old_path = mem_format("%s.old", real_path);
	file->folder = mem_string(dirname(copy));
	return draft_open(&draft, AT_FDCWD, file->folder) && may_replace(file->folder, real_path);
}

/* False with errno set. */
static bool prepare(struct record_file *file)
{
	const char *path = file->path;
	struct statx status;
	struct stat link;

	if (statx(AT_FDCWD, path, 0, STATX_TYPE, &status))
		return errno == ENOENT && *path && !text_ends_with(path, "/") && lstat(path, &link) &&
		       prepare_to_replace(file, mem_string(path));
	/* A link is followed, or else `-o /dev/stdout` would replace the link. */
	bool replaceable = S_ISREG(status.stx_mode) && !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
	char *real_path = replaceable ? realpath(path, NULL) : NULL;

	if (real_path)
		return prepare_to_replace(file, real_path);
	file->in_place_fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	return file->in_place_fd >= 0;
}

static struct error *cannot_keep_earlier(const struct record_file *file)
{
	return error_system(errno, "cannot move %s to %s", file->path, file->old_path);
}

struct error *record_file_open(struct record_file *file, const char *path)
{
	*file = (struct record_file){ .path = path, .in_place_fd = -1 };
	if (!prepare(file))
		return error_remedy(cannot_write(file), "Name another file with -o.");
	if (file->real_path && access(file->real_path, F_OK) == 0 &&
	    !may_replace(file->folder, file->old_path))
		return cannot_keep_earlier(file);
	return NULL;
}

/* An empty file, as mktemp makes, is not worth keeping. */
static bool keep_earlier(struct record_file *file)
{
	struct stat status;

	if (stat(file->real_path, &status) || !status.st_size)
		return true;
	file->has_moved_earlier = rename(file->real_path, file->old_path) == 0;
	return file->has_moved_earlier;
}

static struct error *put_in_place(struct record_file *file, struct draft *draft)
{
	if (!draft_finish(draft))
		return cannot_write(file);
	if (!file->written && !keep_earlier(file))
		return cannot_keep_earlier(file);
	return draft_rename(draft, file->real_path) ? NULL : cannot_write(file);
}

static struct error *replace(struct record_file *file, const void *bytes, size_t size)
{
	AUTO_VALUE(draft_discard) struct draft draft = { .fd = -1 };

	if (!draft_open(&draft, AT_FDCWD, file->folder) || !file_write_all(draft.fd, bytes, size))
		return cannot_write(file);
	return put_in_place(file, &draft);
}

struct error *record_file_create(struct record_file *file, int *fd)
{
	AUTO_VALUE(draft_discard) struct draft draft = { .fd = -1 };
	AUTO_CLOSE int copy =
		draft_open(&draft, AT_FDCWD, file->folder) ? fcntl(draft.fd, F_DUPFD_CLOEXEC, 0) : -1;

	if (copy < 0)
		return cannot_write(file);
	TRY(put_in_place(file, &draft));
	file->written = true;
	*fd = MOVE_FD(copy);
	return NULL;
}

struct error *record_file_write(struct record_file *file, const void *bytes, size_t size)
{
	if (file->real_path)
		TRY(replace(file, bytes, size));
	else if (!file_write_all(file->in_place_fd, bytes, size))
		return cannot_write(file);
	file->written = true;
	file->size = size;
	return NULL;
}

void record_file_close(struct record_file *file)
{
	if (file->path)
		close_fd(&file->in_place_fd);
	free(file->real_path);
	free(file->old_path);
	free(file->folder);
}

#include "base/draft.h"

#include <fcntl.h>

#include "base/error.h"

enum {
	PRIVATE_MODE = 0600
};

bool draft_open(struct draft *draft, int parent, const char *folder)
{
	draft->parent = parent;
	draft->path = mem_format("%s/.tally-%08x%08x", folder, arc4random(), arc4random());
	draft->fd = openat(parent, folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
	if (draft->fd < 0 && errno == EOPNOTSUPP) {
		draft->fd =
			openat(parent, draft->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
		draft->named = draft->fd >= 0;
	}
	return draft->fd >= 0;
}

bool draft_finish(struct draft *draft)
{
	return !draft->named || close(MOVE_FD(draft->fd)) == 0;
}

static bool link_as(const struct draft *draft, const char *path)
{
	AUTO_FREE char *link = mem_format("/proc/self/fd/%d", draft->fd);

	return linkat(AT_FDCWD, link, draft->parent, path, AT_SYMLINK_FOLLOW) == 0;
}

bool draft_rename(struct draft *draft, const char *path)
{
	if (!draft->named) {
		if (link_as(draft, path))
			return true;
		/* A link cannot replace a file, so for the time of one call it needs a name of its own. */
		if (errno != EEXIST || !link_as(draft, draft->path))
			return false;
	}
	draft->named = renameat(draft->parent, draft->path, draft->parent, path) != 0;
	return !draft->named;
}

void draft_discard(struct draft *draft)
{
	int cause = errno;

	if (draft->named)
		unlinkat(draft->parent, draft->path, 0);
	close_fd(&draft->fd);
	free(draft->path);
	errno = cause;
}

#include "cli/output.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/pager.h"

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

struct error *output_open(struct invocation *call, const char *path, const char *const *inputs)
{
	if (!path || text_equal(path, "-")) {
		/* A reader that has seen enough ends tally quietly, even if its parent ignored the signal. */
		signal(SIGPIPE, SIG_DFL);
		pager_start(call);
		return NULL;
	}
	for (; *inputs; inputs++)
		if (is_same_file(*inputs, path))
			return error_new(EINVAL, "-o %s would overwrite the recording", path);
	call->output = path;
	return freopen(path, "we", stdout) ? NULL : error_system(errno, "cannot write %s", path);
}

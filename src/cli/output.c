#include "cli/output.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/pager.h"

struct error *output_check_spares(const char *path, const char *input)
{
	struct stat a, b;

	if (stat(input, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino)
		return error_new(EINVAL, "-o %s would overwrite the recording", path);
	return NULL;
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
		TRY(output_check_spares(path, *inputs));
	call->output = path;
	return freopen(path, "we", stdout) ? NULL : error_system(errno, "cannot write %s", path);
}

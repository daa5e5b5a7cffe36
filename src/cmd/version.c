#include "base/library.h"
#include "cmd/commands.h"

static const struct option options[] = {
	OPT_REFUSED(0, "build-options", "`tally check` says what works here."),
	OPT_END,
};

static struct error *run(struct invocation *call)
{
	TRY(options_parse(&version_command, call, NULL));
	if (!call->finished)
		printf("tally version " TALLY_VERSION "\n%s", library_limits);
	return NULL;
}

const struct command version_command = {
	.name = "version",
	.summary = "print tally's version",
	.options = options,
	.run = run,
};

/* Picks the command, runs it, and turns its error into a message and an exit status. */
#include <fcntl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cli/pager.h"

enum {
	LEAST_DESCRIPTORS = 64
};

/* With fewer, a file that cannot be opened would be taken for one that is not there. */
static struct error *check_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= LEAST_DESCRIPTORS)
		return NULL;
	return error_remedy(error_new(EMFILE,
				      "this needs at least %d file descriptors, and the limit is %llu",
				      LEAST_DESCRIPTORS, (u64)limit.rlim_cur),
			    "Raise `ulimit -n`.");
}

static struct error *take_global_options(struct invocation *call)
{
	for (; call->words[0]; call->words++) {
		const char *cache = text_after(call->words[0], "--buildid-dir=");

		if (text_equal(call->words[0], "--buildid-dir"))
			cache = call->words[1] ? *++call->words : "";
		if (cache && !*cache)
			return error_new(EINVAL, "--buildid-dir needs a folder");
		if (cache)
			setenv("PERF_BUILDID_DIR", cache, true);
		else if (text_equal(call->words[0], "--no-pager"))
			call->no_pager = true;
		else
			break;
	}
	return NULL;
}

static struct error *dispatch(struct invocation *call)
{
	const struct command *command = &help_command;

	TRY(take_global_options(call));
	if (call->words[0]) {
		const char *name = *call->words++;

		if (text_equal(name, "--version") || text_equal(name, "-v"))
			command = &version_command;
		else if (!text_equal(name, "--help") && !text_equal(name, "-h"))
			TRY(commands_find(name, &command));
	}
	return check_descriptors() ?: command->run(call);
}

/*
 * A file must not get the number of a closed standard descriptor, or messages would be written into it. What
 * holds the number can be neither read nor written, and a command finds it closed again.
 */
static void hold_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

/* So that no message, not even a library's, can keep a signal from ending a run. */
static void guard_messages(void)
{
	stderr = file_write_stream(STDERR_FILENO);
	setbuf(stderr, NULL);
}

int main(int argc, char **argv)
{
	hold_standard_descriptors();
	guard_messages();
	/* Parsing rearranges the words, and the original command line goes into recordings. */
	AUTO_FREE char **words = mem_copy(argv, (argc + 1UL) * sizeof(char *));
	struct invocation call = { .argv = argv, .words = words + MIN(argc, 1) };
	AUTO(error_free) struct error *err = dispatch(&call);
	AUTO(error_free) struct error *output_err = pager_finish(&call);

	strvec_free(&call.configured);
	strvec_free(&call.passed);
	/* Leaving the pager early is no failure. */
	if (call.pager)
		err = error_unless(err, EPIPE);
	if (!err && !output_err)
		return call.exit_status;
	error_print(err ?: output_err);
	return call.exit_status ?: 1;
}

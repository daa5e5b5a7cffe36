#include "cli/pager.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

/*
 * Runs the pager $1, and copies the text through if there is no such program. less quits at once on a short
 * text.
 */
#define PAGER_SCRIPT "trap : INT; export LESS=\"${LESS-FRSX}\"; eval \"$1\"; [ $? != 127 ] || exec cat"
#define DEFAULT_PAGER "less 2>/dev/null"

void pager_start(struct invocation *call)
{
	char *pager = getenv("PERF_PAGER") ?: getenv("PAGER") ?: DEFAULT_PAGER;
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (call->no_pager || !*pager || !isatty(STDOUT_FILENO) || pipe2(ends, O_CLOEXEC))
		return;
	fflush(stdout);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	if (posix_spawn(&call->pager, "/bin/sh", &actions, NULL,
			(char *[]){ "sh", "-c", PAGER_SCRIPT, "sh", pager, NULL }, environ) == 0) {
		dup2(ends[1], STDOUT_FILENO);
		/*
		 * The pager has the terminal now. If tally died first, the shell would fight it for the
		 * keyboard.
		 */
		signal(SIGINT, SIG_IGN);
		signal(SIGPIPE, SIG_IGN);
	}
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	close(ends[1]);
}

struct error *pager_finish(struct invocation *call)
{
	bool failed = fflush(stdout) || ferror(stdout);

	if (!call->pager)
		return failed ? error_system(errno, "cannot write to %s", call->output ?: "standard output")
			      : NULL;
	close(STDOUT_FILENO);
	waitpid(call->pager, NULL, 0);
	return NULL;
}

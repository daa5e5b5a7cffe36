#include "target/launch.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
};

/*
 * The gate is a socket pair. A byte from tally lets the child exec, and if tally dies first the child reads
 * the end of the stream and goes too. A failed exec sends its errno back; a good one closes the gate.
 */
static _Noreturn void run_child(char **argv, const sigset_t *signal_mask, int gate_fd)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) != 1)
		_exit(STATUS_CANNOT_RUN);
	sigprocmask(SIG_SETMASK, signal_mask, NULL);
	execvp(argv[0], argv);
	int code = errno;

	send(gate_fd, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct error *launch_prepare(char **argv, const sigset_t *signal_mask, struct launch **out)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return error_system(errno, "cannot start '%s'", argv[0]);
	AUTO_CLOSE int our_end = gate[0];
	AUTO_CLOSE int child_end = gate[1];

	/* If tally's own parent left this ignored, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();

	if (pid < 0)
		return error_remedy(error_system(errno, "cannot start '%s'", argv[0]),
				    "Raise the limit on tasks: `ulimit -u`, or the cgroup's pids.max.");
	if (pid == 0) {
		close(our_end);
		run_child(argv, signal_mask, child_end);
	}
	AUTO(launch_free) struct launch *launch = NEW(struct launch);

	*launch = (struct launch){ .pid = pid, .program = argv[0], .gate_fd = MOVE_FD(our_end) };
	launch->ended_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (launch->ended_fd < 0)
		return error_system(errno, "cannot watch '%s' through a pidfd", argv[0]);
	*out = MOVE(launch);
	return NULL;
}

static struct error *exec_error(const char *program, int code)
{
	if (code != ENOENT)
		return error_system(code, "cannot run '%s'", program);
	if (!strchr(program, '/'))
		return error_new(code, "cannot run '%s': no such command in PATH", program);
	if (access(program, F_OK))
		return error_system(code, "cannot run '%s'", program);
	return error_remedy(error_new(code, "cannot run '%s': its interpreter is missing", program),
			    "Check its #! line, which must not end in CRLF, or its ELF loader.");
}

struct error *launch_release(struct launch *launch)
{
	AUTO_CLOSE int gate_fd = MOVE_FD(launch->gate_fd);
	int code;

	/* If a signal has killed the child already, `ended_fd` tells the caller as usual. */
	send(gate_fd, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(gate_fd, &code, sizeof(code))) != sizeof(code))
		return NULL;
	launch_reap(launch);
	return exec_error(launch->program, code);
}

void launch_reap(struct launch *launch)
{
	int status = 0;

	if (launch->reaped)
		return;
	TEMP_FAILURE_RETRY(wait4(launch->pid, &status, 0, &launch->usage));
	launch->reaped = true;
	launch->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	launch->exit_status = launch->signal ? STATUS_SIGNAL_BASE + launch->signal : WEXITSTATUS(status);
}

void launch_free(struct launch *launch)
{
	if (!launch)
		return;
	if (launch->gate_fd >= 0 && !launch->reaped) {
		kill(launch->pid, SIGKILL);
		launch_reap(launch);
	}
	close_fd(&launch->gate_fd);
	close_fd(&launch->ended_fd);
	free(launch);
}

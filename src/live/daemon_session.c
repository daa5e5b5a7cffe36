#include "live/daemon_session.h"

#include <ctype.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"

enum {
	PING_PATIENCE_MS = 5000,
	LONGEST_COMPLAINT = 1 << 16,
	CANNOT_RUN = 127,
};

void session_plans_free(session_plans *plans)
{
	vec_for_each(plan, plans) {
		free(plan->name);
		free(plan->run);
	}
	vec_free(plans);
}

/* Ends with NULL. Blanks part the words, except in single quotes: the file's syntax has taken the double. */
static struct error *command_line(const char *first_option, const char *run, strvec *words)
{
	AUTO_STRBUF struct strbuf word = { 0 };
	bool quoted = false;

	strvec_split(words, "tally record", " ");
	vec_push(words, mem_string(first_option));
	do {
		if (*run == '\'')
			quoted = !quoted;
		else if (*run && (quoted || !isspace((u8)*run)))
			strbuf_add_char(&word, *run);
		else if (word.length)
			vec_push(words, strbuf_take(&word));
	} while (*run++);
	vec_push(words, NULL);
	return quoted ? error_new(EINVAL, "a single quote is not closed") : NULL;
}

static _Noreturn void become(const char *program, char **words, int folder_fd, int output_fd, pid_t parent)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	dup2(nothing, STDIN_FILENO);
	dup2(output_fd, STDOUT_FILENO);
	dup2(output_fd, STDERR_FILENO);
	if (getppid() == parent && (folder_fd < 0 || fchdir(folder_fd) == 0))
		execv(program, words);
	dprintf(STDERR_FILENO, "cannot run %s: %s\n", program, strerror(errno));
	_exit(CANNOT_RUN);
}

/* The child is born with SIGUSR2 blocked, so that one that comes early waits for `record` to be ready. */
static struct error *spawn(const char *program, char **words, int folder_fd, int output_fd, pid_t *out)
{
	sigset_t early, own;

	sigemptyset(&early);
	sigaddset(&early, SIGUSR2);
	sigprocmask(SIG_BLOCK, &early, &own);
	pid_t parent = getpid(), child = fork();

	sigprocmask(SIG_SETMASK, child ? &own : &early, NULL);
	if (child < 0)
		return error_system(errno, "cannot start a process");
	if (!child)
		become(program, words, folder_fd, output_fd, parent);
	*out = child;
	return NULL;
}

struct error *session_check(const char *program, const char *run)
{
	AUTO_STRVEC strvec words = { 0 };
	AUTO_STRBUF struct strbuf said = { 0 };
	int ends[2], status = 0;
	pid_t child = 0;

	TRY(command_line("--dry-run", run, &words));
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe");
	struct error *err = spawn(program, words.items, -1, ends[1], &child);

	close(ends[1]);
	file_read_fd(ends[0], LONGEST_COMPLAINT, &said);
	close(ends[0]);
	TRY(err);
	if (waitpid(child, &status, 0) == child && !status)
		return NULL;
	const char *complaint = said.length ? text_trim(said.text) : "`tally record` refuses it";

	return error_new(EINVAL, "%s", text_after(complaint, "tally: ") ?: complaint);
}

int session_open_output(int folder_fd)
{
	return openat(folder_fd, DAEMON_OUTPUT, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0640);
}

static bool make_fifo(int folder_fd, const char *name)
{
	return mkfifoat(folder_fd, name, 0600) == 0 || errno == EEXIST;
}

struct error *session_start(const char *program, int base_fd, const struct session_plan *plan, pid_t *out)
{
	AUTO_FREE char *folder = mem_format(SESSION_FOLDER, plan->name);
	AUTO_CLOSE int folder_fd = file_own_folder(base_fd, folder, O_NOFOLLOW);
	AUTO_CLOSE int output_fd = folder_fd < 0 ? -1 : session_open_output(folder_fd);
	AUTO_STRVEC strvec words = { 0 };

	if (output_fd < 0 || !make_fifo(folder_fd, DAEMON_CONTROL) || !make_fifo(folder_fd, SESSION_ACK))
		return error_system(errno, "cannot set up %s", folder);
	TRY(command_line("--control=fifo:" DAEMON_CONTROL "," SESSION_ACK, plan->run, &words));
	return spawn(program, words.items, folder_fd, output_fd, out);
}

static int open_fifo(int folder_fd, const char *name)
{
	AUTO_CLOSE int fd = openat(folder_fd, name, O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) ? MOVE_FD(fd) : -1;
}

/* Both FIFOs are opened for reading and writing, so that a session that is still starting finds the ping. */
bool session_ping(int base_fd, const char *name)
{
	static const char ping[] = "ping\n";
	AUTO_FREE char *folder = mem_format(SESSION_FOLDER, name);
	AUTO_CLOSE int folder_fd = openat(base_fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int control = open_fifo(folder_fd, DAEMON_CONTROL);
	AUTO_CLOSE int ack = open_fifo(folder_fd, SESSION_ACK);
	char answer[256];

	/* Two who ask at once would take each other's acks, and nobody has read those of earlier commands. */
	if (control < 0 || ack < 0 || flock(folder_fd, LOCK_EX))
		return false;
	while (read(ack, answer, sizeof(answer)) > 0)
		continue;
	return file_write_all(control, ping, strlen(ping)) &&
	       poll(&(struct pollfd){ .fd = ack, .events = POLLIN }, 1, PING_PATIENCE_MS) == 1 &&
	       read(ack, answer, sizeof(answer)) > 0;
}

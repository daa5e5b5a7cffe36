#include "live/daemon.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/signals.h"
#include "live/daemon_keeper.h"
#include "live/daemon_socket.h"

#define TICK (NS_PER_SECOND / 2)

/* Differs for each version of a file. All zero if there is none. */
struct file_version {
	u64 device, inode, size;
	struct timespec changed;
};

struct daemon {
	const struct daemon_plan *plan;
	char *program;
	int base_fd, lock_fd, listener, signal_fd;
	struct loop loop;
	struct keeper keeper;
	struct file_version loaded, seen;
	u64 started;
	bool stopping;
	VEC(int) waiting; /* the connections that have asked it to stop */
};

/* Those who wait for the end may then start another at once. */
static void daemon_close(struct daemon *daemon)
{
	if (daemon->listener >= 0)
		unlinkat(daemon->base_fd, DAEMON_CONTROL, 0);
	close_fd(&daemon->listener);
	close_fd(&daemon->lock_fd);
	close_fd(&daemon->base_fd);
	close_fd(&daemon->signal_fd);
	vec_for_each(connection, &daemon->waiting)
		close(*connection);
	vec_free(&daemon->waiting);
	keeper_free(&daemon->keeper);
	loop_free(&daemon->loop);
	free(daemon->program);
}

/* This kind of lock passes to a child, and shuts out perf's daemon too. */
static struct error *hold_base(struct daemon *daemon)
{
	const char *base = daemon->plan->base;

	daemon->base_fd = daemon->keeper.base_fd = file_own_folder(AT_FDCWD, base, 0);
	if (daemon->base_fd < 0)
		return error_remedy(error_system(errno, "cannot use %s as the base", base),
				    "It must be a folder of yours, or one that you can make.");
	daemon->lock_fd =
		openat(daemon->base_fd, DAEMON_LOCK, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
	if (daemon->lock_fd >= 0 &&
	    fcntl(daemon->lock_fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0)
		return error_prefix(daemon_socket_listen(daemon->base_fd, &daemon->listener), "%s", base);
	if (daemon->lock_fd < 0 || errno != EAGAIN)
		return error_system(errno, "cannot lock %s/" DAEMON_LOCK, base);
	return error_new(EBUSY, "another daemon (pid %lld) owns %s",
			 file_read_number(0, "%s/" DAEMON_LOCK, base), base);
}

static void sign_lock(const struct daemon *daemon, pid_t pid)
{
	if (ftruncate(daemon->lock_fd, 0) == 0)
		dprintf(daemon->lock_fd, "%d", pid);
}

static struct file_version version_of(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return (struct file_version){ 0 };
	return (struct file_version){ status.st_dev, status.st_ino, status.st_size, status.st_ctim };
}

static struct error *load(struct daemon *daemon)
{
	AUTO_VALUE(session_plans_free) session_plans plans = { 0 };

	daemon->loaded = version_of(daemon->plan->config);
	TRY(daemon->plan->load(daemon->plan, &plans));
	TRY(error_prefix(keeper_check(&daemon->keeper, &plans), "%s", daemon->plan->config));
	keeper_want(&daemon->keeper, &plans);
	return NULL;
}

static void reload(struct daemon *daemon)
{
	if (daemon->stopping)
		return;
	AUTO(error_free) struct error *err = load(daemon);

	daemon->plan->reloaded(daemon->plan, err);
}

static void stop(struct daemon *daemon)
{
	daemon->stopping = true;
	keeper_want(&daemon->keeper, &(session_plans){ 0 });
}

static struct error *tend(struct daemon *daemon)
{
	keeper_tend(&daemon->keeper);
	if (daemon->stopping && !daemon->keeper.sessions.count)
		loop_stop(&daemon->loop);
	return NULL;
}

/*
 * Looking at the path notices what inotify would not, such as a symlink on the way that is turned. A file
 * must have stood still for a tick, so that it is not read half written.
 */
static struct error *on_tick(void *context)
{
	struct daemon *daemon = context;
	struct file_version now = version_of(daemon->plan->config);

	if (memcmp(&now, &daemon->seen, sizeof(now)) == 0 && memcmp(&now, &daemon->loaded, sizeof(now)) != 0)
		reload(daemon);
	daemon->seen = now;
	return tend(daemon);
}

static struct error *on_signal(void *context)
{
	struct daemon *daemon = context;

	for (int number; (number = signals_take(daemon->signal_fd));) {
		if (number == SIGHUP)
			reload(daemon);
		else if (number != SIGCHLD)
			stop(daemon);
	}
	return tend(daemon);
}

static u64 minutes_since(u64 time)
{
	return (clock_now() - time) / (60 * NS_PER_SECOND);
}

static void answer(const struct daemon *daemon, int connection, const struct daemon_request *request)
{
	daemon_socket_tell(connection, &(struct daemon_member){ .pid = getpid(),
								.minutes = minutes_since(daemon->started),
								.name = (char[]){ "daemon" } });
	vec_for_each(session, &daemon->keeper.sessions) {
		pid_t pid = kept_session_is_up(session) ? session->pid : 0;

		if (!session->plan.run ||
		    (*request->session && strcasecmp(request->session, session->plan.name) != 0))
			continue;
		if (pid && request->verb == DAEMON_SIGNAL)
			kill(pid, SIGUSR2);
		daemon_socket_tell(connection,
				   &(struct daemon_member){ pid, minutes_since(session->started),
							    session->plan.name, session->plan.run });
	}
}

static struct error *on_connection(void *context)
{
	struct daemon *daemon = context;
	struct daemon_request request;
	AUTO_CLOSE int connection = daemon_socket_accept(daemon->listener, &request);

	if (connection < 0)
		return NULL;
	answer(daemon, connection, &request);
	if (request.verb == DAEMON_STOP) {
		vec_push(&daemon->waiting, MOVE_FD(connection));
		stop(daemon);
	}
	return tend(daemon);
}

/* A log on a closed pipe, or past `ulimit -f`, must not end the sessions. */
static struct error *catch_signals(struct daemon *daemon)
{
	/* If our parent ignored it, the kernel would reap the sessions. */
	signal(SIGCHLD, SIG_DFL);
	signals_spare_writes();
	signals_outlive_hangup();
	return signals_open((int[]){ SIGCHLD, SIGHUP, SIGINT, SIGTERM, 0 }, &daemon->signal_fd);
}

/* *child is 0 in the daemon. */
static struct error *go_to_background(struct daemon *daemon, pid_t *child)
{
	AUTO_CLOSE int output = session_open_output(daemon->base_fd);
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (output < 0)
		return error_system(errno, "cannot write %s/" DAEMON_OUTPUT, daemon->plan->base);
	*child = fork();
	if (*child)
		return *child < 0 ? error_system(errno, "cannot start a process") : NULL;
	setsid();
	dup2(nothing, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	return fchdir(daemon->base_fd) ? error_system(errno, "cannot enter %s", daemon->plan->base) : NULL;
}

static struct error *serve(struct daemon *daemon)
{
	log_use_timestamps();
	log_note("daemon started (pid %d)", getpid());
	daemon->started = clock_now();
	keeper_tend(&daemon->keeper);
	loop_watch(&daemon->loop, daemon->signal_fd, on_signal, daemon);
	loop_watch(&daemon->loop, daemon->listener, on_connection, daemon);
	loop_timer(&daemon->loop, TICK, TICK, on_tick, daemon);
	TRY(loop_run(&daemon->loop));
	log_note("daemon exited");
	return NULL;
}

struct error *daemon_run(const struct daemon_plan *plan)
{
	AUTO_VALUE(daemon_close)
	struct daemon daemon = {
		.plan = plan, .base_fd = -1, .lock_fd = -1, .listener = -1, .signal_fd = -1
	};
	pid_t child = 0;

	/* Whoever reads a pipe that we were given would wait for as long as the daemon runs. */
	if (!plan->foreground)
		closefrom(STDERR_FILENO + 1);
	daemon.keeper.program = daemon.program = realpath("/proc/self/exe", NULL);
	if (!daemon.program)
		return error_system(errno, "cannot find tally's own file by /proc/self/exe");
	TRY(catch_signals(&daemon));
	TRY(load(&daemon));
	TRY(hold_base(&daemon));
	if (!plan->foreground)
		TRY(go_to_background(&daemon, &child));
	if (child || plan->foreground)
		sign_lock(&daemon, child ?: getpid());
	if (!child)
		return serve(&daemon);
	close_fd(&daemon.listener);
	return NULL;
}

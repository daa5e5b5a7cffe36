#include "live/run.h"

#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"

#define TASKS_CHECK_PERIOD (50 * NS_PER_MS)

/* How long a command gets to obey SIGTERM before tally goes on without it. */
enum {
	TERMINATION_GRACE_MS = 2000
};

static bool has_command(const struct run *run)
{
	return run->command && run->command[0];
}

struct error *run_open(struct run *run)
{
	struct sigaction hangup;
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	bool heeds_hangup = sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN;

	sigprocmask(SIG_BLOCK, NULL, &run->original_mask);
	TRY(signals_open((int[]){ SIGINT, SIGTERM, heeds_hangup ? SIGHUP : 0, 0 }, &run->signal_fd));
	signals_spare_writes();
	getrlimit(RLIMIT_NOFILE, &run->original_descriptors);
	return NULL;
}

struct error *run_launch(const struct run *run, char **command, struct launch **out)
{
	/* An earlier round may have raised the limit, and the command must not inherit that. */
	setrlimit(RLIMIT_NOFILE, &run->original_descriptors);
	return launch_prepare(command, &run->original_mask, out);
}

struct error *run_prepare(struct run *run)
{
	return has_command(run) ? run_launch(run, run->command, &run->target->launch) : NULL;
}

bool run_starts_on_exec(const struct run *run)
{
	return run->target->kind == TARGET_COMMAND && !run->delay_ns;
}

bool run_is_interrupted(struct run *run)
{
	run->interrupted = signals_take(run->signal_fd) ?: run->interrupted;
	return run->interrupted;
}

static struct error *on_signal(void *context)
{
	struct run *run = context;

	if (run_is_interrupted(run))
		loop_stop(&run->loop);
	return NULL;
}

static struct error *on_command_end(void *context)
{
	struct run *run = context;
	struct launch *launch = run->target->launch;

	launch_reap(launch);
	if (launch->signal && !run_is_interrupted(run))
		log_note("%s: %s", launch->program, strsignal(launch->signal));
	loop_stop(&run->loop);
	return NULL;
}

static struct error *on_timeout(void *context)
{
	struct run *run = context;

	loop_stop(&run->loop);
	return NULL;
}

static struct error *check_tasks(void *context)
{
	struct run *run = context;

	if (!target_alive(run->target))
		loop_stop(&run->loop);
	return NULL;
}

static struct error *start_measuring(void *context)
{
	struct run *run = context;

	run->delaying = false;
	TRY(run->start(run->start_context));
	if (run->timeout_ns)
		loop_timer(&run->loop, run->timeout_ns, 0, on_timeout, run);
	return NULL;
}

struct error *run_end_delay(struct run *run)
{
	loop_forget(&run->loop, start_measuring, run);
	return start_measuring(run);
}

struct error *run_until_end(struct run *run, loop_handler *start, void *context)
{
	struct launch *launch = run->target->launch;

	run->start = start;
	run->start_context = context;
	run->delaying = run->delay_ns;
	loop_watch(&run->loop, run->signal_fd, on_signal, run);
	if (!run->delay_ns)
		TRY(start_measuring(run));
	if (launch) {
		TRY(launch_release(launch));
		loop_watch(&run->loop, launch->ended_fd, on_command_end, run);
	} else if (run->target->kind == TARGET_TASKS) {
		u64 period = run->tasks_check_ns ?: TASKS_CHECK_PERIOD;

		loop_timer(&run->loop, period, period, check_tasks, run);
	}
	if (run->delay_ns)
		loop_timer(&run->loop, run->delay_ns, 0, start_measuring, run);
	return loop_run(&run->loop);
}

static void terminate(struct launch *launch)
{
	struct pollfd ended = { .fd = launch->ended_fd, .events = POLLIN };

	kill(launch->pid, SIGTERM);
	if (poll(&ended, 1, TERMINATION_GRACE_MS) > 0)
		launch_reap(launch);
}

int run_finish(struct run *run)
{
	AUTO(launch_free) struct launch *launch = MOVE(run->target->launch);

	loop_free(&run->loop);
	if (!launch || launch->gate_fd >= 0)
		return 0;
	if (launch->reaped)
		return launch->exit_status;
	terminate(launch);
	return run->interrupted ? 128 + run->interrupted : 0;
}

void run_close(struct run *run)
{
	run_finish(run);
	if (run->signal_fd > 0)
		close_fd(&run->signal_fd);
}

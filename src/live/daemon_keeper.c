#include "live/daemon_keeper.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#define TIME_TO_STOP (30 * NS_PER_SECOND)
#define FIRST_PAUSE NS_PER_SECOND
#define LONGEST_PAUSE (256 * NS_PER_SECOND)

static struct kept_session *find(const struct keeper *keeper, const char *name)
{
	vec_for_each(session, &keeper->sessions)
		if (session->plan.name && text_equal(session->plan.name, name))
			return session;
	return NULL;
}

static bool runs_as(const struct kept_session *session, const struct session_plan *plan)
{
	return session && session->plan.run && text_equal(session->plan.run, plan->run);
}

struct error *keeper_check(const struct keeper *keeper, const session_plans *plans)
{
	vec_for_each(plan, plans)
		if (!runs_as(find(keeper, plan->name), plan))
			TRY(error_prefix(session_check(keeper->program, plan->run), "session '%s'",
					 plan->name));
	return NULL;
}

static void drop_plan(struct kept_session *session)
{
	free(MOVE(session->plan.run));
	session->start_at = 0;
	if (!kept_session_is_up(session))
		return;
	kill(session->pid, SIGTERM);
	kill(session->pid, SIGCONT);
	session->kill_at = clock_now() + TIME_TO_STOP;
}

void keeper_want(struct keeper *keeper, const session_plans *plans)
{
	struct keeper old = *keeper;

	memset(&keeper->sessions, 0, sizeof(keeper->sessions));
	vec_for_each(plan, plans) {
		struct kept_session *known = find(&old, plan->name);
		struct kept_session session =
			known ? MOVE_LEAVING(*known, (struct kept_session){ 0 })
			      : (struct kept_session){ .plan.name = mem_string(plan->name) };

		if (!runs_as(&session, plan)) {
			drop_plan(&session);
			session.plan.run = mem_string(plan->run);
		}
		session.start_at = kept_session_is_up(&session) ? 0 : clock_now();
		session.pause = 0;
		vec_push(&keeper->sessions, session);
	}
	vec_for_each(session, &old.sessions) {
		drop_plan(session);
		vec_push(&keeper->sessions, *session);
	}
	vec_free(&old.sessions);
}

static void restart_later(struct kept_session *session, const char *why)
{
	bool ran_well = clock_now() - session->started > LONGEST_PAUSE;

	session->pause = ran_well || !session->pause ? FIRST_PAUSE : MIN(2 * session->pause, LONGEST_PAUSE);
	session->start_at = clock_now() + session->pause;
	log_note("session '%s' %s; it starts again in %llu s", session->plan.name, why,
		 session->pause / NS_PER_SECOND);
}

static void start(const struct keeper *keeper, struct kept_session *session)
{
	AUTO(error_free)
	struct error *err = session_start(keeper->program, keeper->base_fd, &session->plan, &session->pid);

	session->started = clock_now();
	session->start_at = 0;
	if (err)
		restart_later(session, err->message);
	else
		log_note("session '%s' started (pid %d): %s", session->plan.name, session->pid,
			 session->plan.run);
}

/* Its work is done, or somebody has ended it on purpose. */
static bool has_ended_well(int status)
{
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;

	return !status || signal == SIGTERM || signal == SIGINT;
}

static void reap(struct kept_session *session)
{
	int status;

	if (!session->pid || waitpid(session->pid, &status, WNOHANG) != session->pid)
		return;
	AUTO_FREE char *how = WIFSIGNALED(status) ? mem_format("killed (signal %d)", WTERMSIG(status))
						  : mem_format("exited, status=%d", WEXITSTATUS(status));

	/* Its command may still run. */
	if (WIFSIGNALED(status))
		kill(-session->pid, SIGKILL);
	session->pid = 0;
	if (MOVE_LEAVING(session->kill_at, 0) || has_ended_well(status))
		log_note("session '%s' %s", session->plan.name, how);
	else
		restart_later(session, how);
}

void keeper_tend(struct keeper *keeper)
{
	size_t kept = 0;

	vec_for_each(session, &keeper->sessions) {
		reap(session);
		if (session->kill_at && clock_now() >= session->kill_at)
			kill(session->pid, SIGKILL);
		if (!session->pid && session->start_at && clock_now() >= session->start_at)
			start(keeper, session);
		if (session->pid || session->plan.run)
			keeper->sessions.items[kept++] = *session;
		else
			free(session->plan.name);
	}
	keeper->sessions.count = kept;
}

void keeper_free(struct keeper *keeper)
{
	vec_for_each(session, &keeper->sessions) {
		free(session->plan.name);
		free(session->plan.run);
	}
	vec_free(&keeper->sessions);
}

#include "cli/subcommand.h"
#include "live/daemon.h"

#include <fcntl.h>
#include <signal.h>

#include "base/escape.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/daemon_config.h"
#include "cmd/commands.h"
#include "out/daemon_text.h"

struct daemon_settings {
	const char *config, *base, *session, *separator;
	bool foreground;
};

/* Where the daemon is. */
struct place {
	char *config, *base;   /* absolute */
	char *configured_base; /* as the file has it; NULL with --base */
};

static struct error *parse_separator(void *field, const char *value, bool negated)
{
	*(const char **)field = negated ? NULL : value && *value ? value : ",";
	return NULL;
}

#define OPTION_SETTINGS struct daemon_settings
static const struct option options[] = {
	OPT_STRING(0, "config", config, "FILE",
		   "the configuration (default /etc/perfconfig, else ~/.perfconfig)"),
	OPT_STRING(0, "base", base, "DIR", "the daemon's folder, in place of the file's daemon.base"),
	OPT_CALLBACK('x', "field-separator", separator, "TEXT", parse_separator,
		     "list with this between the fields (default a comma)", .value_attached = true),
	OPT_VERBOSITY,
	OPT_END,
};

static const struct option start_options[] = {
	OPT_ROWS(options),
	OPT_FLAG('f', "foreground", foreground, "stay in the foreground, and log to standard error"),
	OPT_END,
};

static const struct option session_options[] = {
	OPT_ROWS(options),
	OPT_STRING(0, "session", session, "NAME", "only this session"),
	OPT_END,
};

static const struct command start_command = { .name = "daemon start",
					      .summary = "start the daemon and its sessions",
					      .options = start_options };
static const struct command stop_command = { .name = "daemon stop",
					     .summary = "stop them, and wait until their files are written",
					     .options = options };
static const struct command signal_command = { .name = "daemon signal",
					       .summary = "send sessions SIGUSR2, for --switch-output",
					       .options = session_options };
static const struct command ping_command = { .name = "daemon ping",
					     .summary = "check that sessions answer",
					     .options = session_options };
static const struct command *const subcommands[] = { &start_command, &stop_command, &signal_command,
						     &ping_command, NULL };

/* Symlinks stay in it: they may be turned while the daemon runs. */
static char *absolute(const char *path)
{
	AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);

	return here ? mem_format("%s/%s", here, path) : mem_string(path);
}

static struct error *find_place(const struct daemon_settings *settings, struct place *place)
{
	AUTO_FREE char *usual = daemon_config_default_path();

	place->config = absolute(settings->config ?: usual);
	if (!settings->base)
		TRY(daemon_config_base(place->config, &place->configured_base));
	place->base = absolute(settings->base ?: place->configured_base);
	return NULL;
}

static void place_free(struct place *place)
{
	free(place->config);
	free(place->base);
	free(place->configured_base);
}

static struct error *load_sessions(const struct daemon_plan *plan, session_plans *out)
{
	return daemon_config_sessions(plan->config, plan->context, out);
}

static void log_reload(const struct daemon_plan *plan, const struct error *failure)
{
	if (failure) {
		error_print(failure);
		log_note("the sessions stay as they were");
	} else {
		log_note("reloaded %s", plan->config);
	}
}

static struct error *start(const struct place *place, bool foreground, struct invocation *call)
{
	AUTO_STRBUF struct strbuf message = { 0 };
	struct error *err = daemon_run(&(struct daemon_plan){ .base = place->base,
							      .config = place->config,
							      .foreground = foreground,
							      .load = load_sessions,
							      .reloaded = log_reload,
							      .context = place->configured_base });

	if (!err || err->code != EBUSY)
		return err;
	/* perf's word, with no prefix, since scripts look for it. */
	escape_terminal(&message, err->message);
	fprintf(stderr, "failed: %s\n", message.text);
	error_free(err);
	call->exit_status = 1;
	return NULL;
}

static struct error *ask(const struct place *place, int base_fd, const struct command *command,
			 const char *session, daemon_members *out)
{
	struct daemon_request request = { .verb = command == &stop_command     ? DAEMON_STOP
						  : command == &signal_command ? DAEMON_SIGNAL
									       : DAEMON_LIST };
	struct error *err = base_fd < 0 ? error_new(errno, "%s", strerror(errno)) : NULL;

	if (session && !text_equal(session, "all"))
		snprintf(request.session, sizeof(request.session), "%s", session);
	err = err ?: daemon_socket_ask(base_fd, &request, out);
	if (!err || (err->code != ENOENT && err->code != ECONNREFUSED))
		return error_prefix(err, "cannot reach the daemon of %s", place->base);
	error_free(err);
	return error_remedy(error_new(ESRCH, "no daemon runs on %s", place->base),
			    "`tally daemon start` starts one.");
}

static bool is_unknown(const char *session, const daemon_members *members)
{
	return session && !text_equal(session, "all") && members->count == 1;
}

/* False if any session fails. */
static bool ping(int base_fd, const char *session, const daemon_members *members)
{
	bool all_answer = !is_unknown(session, members);

	if (!all_answer)
		printf("FAIL %s (not found)\n", session);
	for (const struct daemon_member *each = members->items + 1; each <= &vec_last(members); each++) {
		bool answers = each->pid && session_ping(base_fd, each->name);

		printf("%-4s %s\n", answers ? "OK" : "FAIL", each->name);
		all_answer &= answers;
	}
	return all_answer;
}

static struct error *confirm_signals(const char *session, const daemon_members *members)
{
	struct error *err =
		is_unknown(session, members) ? error_new(ENOENT, "there is no session '%s'", session) : NULL;

	for (const struct daemon_member *each = members->items + 1; each <= &vec_last(members); each++) {
		if (each->pid)
			printf("signal %d sent to session '%s [%d]'\n", SIGUSR2, each->name, each->pid);
		else
			err = error_first(err, error_new(ESRCH, "session '%s' is not running", each->name));
	}
	return err;
}

static struct error *talk(const struct daemon_settings *settings, const struct place *place,
			  const struct command *command, struct invocation *call)
{
	AUTO_VALUE(daemon_members_free) daemon_members members = { 0 };
	AUTO_CLOSE int base_fd = open(place->base, O_PATH | O_DIRECTORY | O_CLOEXEC);

	TRY(ask(place, base_fd, command, settings->session, &members));
	if (command == &signal_command)
		return confirm_signals(settings->session, &members);
	if (command == &ping_command)
		call->exit_status = !ping(base_fd, settings->session, &members);
	else if (!command)
		daemon_text_write(&members, place->base,
				  (struct daemon_style){ settings->separator, log_level >= LOG_VERBOSE },
				  stdout);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct daemon_settings settings = { 0 };
	AUTO_VALUE(place_free) struct place place = { 0 };

	/* Without the usual configuration: a daemon must be within reach while that file is broken. */
	TRY(options_parse_more(&daemon_command, call, &settings));
	if (call->finished)
		return NULL;
	const struct command *chosen = subcommand_take(&daemon_command, call);

	if (!chosen && call->words[0])
		return subcommand_missing(&daemon_command, call);
	if (chosen)
		TRY(options_parse_more(chosen, call, &settings));
	if (call->finished)
		return NULL;
	TRY(find_place(&settings, &place));
	return chosen == &start_command ? start(&place, settings.foreground, call)
					: talk(&settings, &place, chosen, call);
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "keep recordings running in the background",
	.operands = "[start|stop|signal|ping]",
	.description = "Runs a `tally record` for each session of a configuration file, and follows changes "
		       "to the file. Without a subcommand it lists the sessions.\n\n"
		       "  [daemon]\n"
		       "  base = /opt/perfdata\n"
		       "  [session-sched]\n"
		       "  run = -a -e sched:* -m 16M --overwrite --switch-output\n\n"
		       "`tally daemon signal` then saves the latest events in /opt/perfdata/session-sched.",
	.options = options,
	.subcommands = subcommands,
	.runs_command = true,
	.run = run,
};

#include "live/control.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/log.h"
#include "base/text.h"

enum {
	LONGEST_COMMAND = 4096
};

static struct error *open_end(const char *name, bool is_fifo, int *fd)
{
	struct stat status;
	u64 number;

	if (!is_fifo) {
		/* A copy, to close like a FIFO's. The command keeps the original, to control its run. */
		*fd = text_to_u64(name, &number) && number <= INT32_MAX
			      ? fcntl((int)number, F_DUPFD_CLOEXEC, 0)
			      : -1;
		return *fd < 0 ? error_new(EBADF, "'%s' is not an open descriptor", name) : NULL;
	}
	/* For reading and writing, so that the other side can come and go. */
	*fd = open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	if (*fd >= 0 && fstat(*fd, &status) == 0 && S_ISFIFO(status.st_mode))
		return NULL;
	return error_remedy(*fd < 0 ? error_system(errno, "cannot open %s", name)
				    : error_new(EINVAL, "%s is not a FIFO", name),
			    "Make one with mkfifo.");
}

struct error *control_open(struct control *control, const char *where, const struct event_list *events)
{
	AUTO_STRVEC strvec ends = { 0 };

	if (!where)
		return NULL;
	const char *fifos = text_after(where, "fifo:"), *names = fifos ?: text_after(where, "fd:");

	if (names && *names != ',')
		strvec_split(&ends, names, ",");
	if (!ends.count || ends.count > 2)
		return error_new(EINVAL, "--control: '%s' is neither fifo:CTL[,ACK] nor fd:CTL[,ACK]", where);
	*control = (struct control){ .events = events,
				     .enabled = NEW_ARRAY(bool, events->events.count),
				     .command_fd = -1,
				     .ack_fd = -1 };
	struct error *err = open_end(ends.items[0], fifos, &control->command_fd);

	if (!err && ends.count == 2)
		err = open_end(ends.items[1], fifos, &control->ack_fd);
	return error_prefix(err, "--control");
}

/* perf's words, with no prefix, since scripts wait for them. */
PRINTF_LIKE(1, 2) static void reply(const char *format, ...)
{
	AUTO_STRBUF struct strbuf message = { 0 };
	AUTO_STRBUF struct strbuf line = { 0 };

	STRBUF_ADD_VARARGS(&message, format);
	escape_terminal(&line, strbuf_text(&message));
	strbuf_add_char(&line, '\n');
	if (log_level >= LOG_NOTE)
		fputs(line.text, stderr);
}

static struct error *switch_events(struct control *control, const char *name, bool enable)
{
	size_t count = control->events->events.count;

	if (control->run->delaying) {
		memset(control->enabled, false, count * sizeof(bool));
		TRY(run_end_delay(control->run));
	}
	AUTO_FREE bool *enabled = mem_copy(control->enabled, count * sizeof(bool));
	const char *state = enable ? "enabled" : "disabled";
	bool found = !*name;

	for (size_t i = 0; i < count; i++) {
		if (*name && !text_equal(name, control->events->events.items[i].name))
			continue;
		enabled[i] = enable;
		found = true;
	}
	bool changes = memcmp(enabled, control->enabled, count * sizeof(bool)) != 0;

	if (changes)
		TRY(control->ops->switch_events(control->context, enabled));
	memcpy(control->enabled, enabled, count * sizeof(bool));
	if (!found)
		reply("failed: can't find '%s' event", name);
	else
		reply("Event%s%s %s%s", *name ? " " : "s", name, changes ? "" : "already ", state);
	return NULL;
}

static struct error *obey(struct control *control, const char *command, const char *argument)
{
	bool bare = !*argument;

	if (!strcasecmp(command, "enable") || !strcasecmp(command, "disable"))
		return switch_events(control, argument, !strcasecmp(command, "enable"));
	if (!strcasecmp(command, "snapshot") && bare)
		return control->ops->snapshot ? control->ops->snapshot(control->context) : NULL;
	if (!strcasecmp(command, "evlist") &&
	    (bare || (strlen(argument) == 2 && argument[0] == '-' && strchr("vgF", argument[1])))) {
		control->ops->list_events(control->context, (char)(bare ? 0 : argument[1]));
	} else if (!strcasecmp(command, "stop") && bare) {
		control->stop_asked = true;
		loop_stop(&control->run->loop);
	} else if (strcasecmp(command, "ping") != 0 || !bare) {
		reply("failed: wrong command '%s%s%s'; there are enable, disable, evlist, snapshot, stop and "
		      "ping",
		      command, bare ? "" : " ", argument);
	}
	return NULL;
}

/* A side that does not read its acks must not hold the run up. perf sends the NUL too. */
static void acknowledge(const struct control *control)
{
	static const char ack[] = "ack\n";
	struct pollfd room = { .fd = control->ack_fd, .events = POLLOUT };

	if (control->ack_fd >= 0 && (poll(&room, 1, 0) != 1 || write(control->ack_fd, ack, sizeof(ack)) < 0))
		log_verbose("nobody reads the acks of --control");
}

/* Every command gets its ack, a wrong one too, or its sender would wait for ever. */
static struct error *end_line(struct control *control)
{
	AUTO_FREE char *line = strbuf_take(&control->line);
	char *argument = text_trim(line), *command = strsep(&argument, " \t");

	if (!*command || control->stop_asked)
		return NULL;
	TRY(obey(control, command, argument ? text_trim(argument) : ""));
	acknowledge(control);
	return NULL;
}

static struct error *on_readable(void *context)
{
	struct control *control = context;
	struct pollfd more = { .fd = control->command_fd, .events = POLLIN };
	char bytes[LONGEST_COMMAND];
	ssize_t size = read(control->command_fd, bytes, sizeof(bytes));

	if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
		loop_forget(&control->run->loop, on_readable, control);
	for (ssize_t i = 0; i < size; i++) {
		if (bytes[i] == '\n' || !bytes[i])
			TRY(end_line(control));
		else if (control->line.length < LONGEST_COMMAND)
			strbuf_add_char(&control->line, bytes[i]);
	}
	/* As in perf, a command needs no newline if nothing follows it. */
	return size > 0 && poll(&more, 1, 0) == 1 ? NULL : end_line(control);
}

void control_listen(struct control *control, struct run *run, bool enabled, const struct control_ops *ops,
		    void *context)
{
	if (!control->enabled)
		return;
	memset(control->enabled, enabled, control->events->events.count * sizeof(bool));
	control->run = run;
	control->ops = ops;
	control->context = context;
	loop_watch(&run->loop, control->command_fd, on_readable, control);
	if (!enabled)
		reply("Events disabled");
}

void control_close(struct control *control)
{
	if (!control->enabled)
		return;
	close_fd(&control->command_fd);
	close_fd(&control->ack_fd);
	strbuf_free(&control->line);
	free(MOVE(control->enabled));
}

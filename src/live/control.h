/* perf's --control protocol: another program's commands to a live run, one a line, each with an ack. */
#pragma once

#include "base/strbuf.h"
#include "event/event.h"
#include "live/run.h"

/* What the run does for the commands. Each has taken effect when it returns. */
struct control_ops {
	/* `enabled` has a flag for each event, and one or more are about to become these. */
	struct error *(*switch_events)(void *context, const bool *enabled);
	/* `form` is the letter of evlist's option, or 0. */
	void (*list_events)(void *context, char form);
	/* May be NULL. */
	struct error *(*snapshot)(void *context);
};

/* All zero is one that listens to nothing. */
struct control {
	const struct event_list *events;
	bool *enabled; /* by event; NULL unless it is open */
	bool stop_asked;

	int command_fd, ack_fd;
	struct run *run;
	const struct control_ops *ops;
	void *context;
	struct strbuf line;
};

/* `where` is fifo:CTL[,ACK] or fd:CTL[,ACK]. With NULL it does nothing. `events` is borrowed. */
MUST_CHECK struct error *control_open(struct control *control, const char *where,
				      const struct event_list *events);
/*
 * Obeys commands from now on, with all events enabled or none. Call it before run_until_end(). An `enable` or
 * `disable` takes over from a delay: the run then starts at once, with no event enabled.
 */
void control_listen(struct control *control, struct run *run, bool enabled, const struct control_ops *ops,
		    void *context);
void control_close(struct control *control);

#include "out/daemon_text.h"

#include "base/escape.h"
#include "live/daemon_session.h"

struct line {
	struct strbuf text;
	struct daemon_style style;
};

/* With a separator it is a field. Else it is on a line of its own under `title`, if that is wanted. */
static void add_detail(struct line *line, const char *title, const char *value)
{
	if (line->style.separator) {
		strbuf_add(&line->text, line->style.separator);
		escape_csv(&line->text, value, line->style.separator);
	} else if (line->style.verbose) {
		strbuf_format(&line->text, "\n  %s:%*s", title, 8 - (int)strlen(title), "");
		escape_terminal(&line->text, value);
	}
}

static void add_file(struct line *line, const char *folder, const char *name)
{
	AUTO_FREE char *path = mem_format("%s/%s", folder, name);

	add_detail(line, name, path);
}

static void add_heading(struct line *line, const struct daemon_member *member, const char *before,
			const char *what)
{
	AUTO_FREE char *pid = member->pid ? mem_format("%d", member->pid) : mem_string("down");

	if (line->style.separator) {
		strbuf_add(&line->text, pid);
		add_detail(line, "", member->name);
		add_detail(line, "", what);
	} else {
		AUTO_FREE char *heading = mem_format("[%s:%s] %s %s", pid, member->name, before, what);

		escape_terminal(&line->text, heading);
	}
}

static void add_end(struct line *line, const struct daemon_member *member)
{
	AUTO_FREE char *up = mem_format("%llu%s", member->minutes, line->style.separator ? "" : " minutes");

	if (member->pid)
		add_detail(line, "up", up);
	strbuf_add_char(&line->text, '\n');
}

static void add_session(struct line *line, const struct daemon_member *session, const char *base)
{
	AUTO_FREE char *folder = mem_format("%s/" SESSION_FOLDER, base, session->name);

	add_heading(line, session, "tally record", session->run);
	add_detail(line, "base", folder);
	add_file(line, folder, DAEMON_OUTPUT);
	add_file(line, folder, DAEMON_CONTROL);
	add_file(line, folder, SESSION_ACK);
	add_end(line, session);
}

void daemon_text_write(const daemon_members *members, const char *base, struct daemon_style style, FILE *out)
{
	struct line line = { .style = style };

	add_heading(&line, members->items, "base:", base);
	add_file(&line, base, DAEMON_OUTPUT);
	add_file(&line, base, DAEMON_LOCK);
	add_end(&line, members->items);
	/* A script takes the first field for a process. */
	for (size_t i = 1; i < members->count; i++)
		if (members->items[i].pid || !style.separator)
			add_session(&line, &members->items[i], base);
	fputs(line.text.text, out);
	strbuf_free(&line.text);
}

#include "base/log.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/escape.h"

int log_level = LOG_NOTE;
static bool has_timestamps;

void log_use_timestamps(void)
{
	has_timestamps = true;
}

static void add_timestamp(struct strbuf *out)
{
	struct timespec now = clock_timespec(clock_read(CLOCK_REALTIME));
	struct tm local;
	char text[32];

	tzset();
	strftime(text, sizeof(text), "%F %T", localtime_r(&now.tv_sec, &local));
	strbuf_format(out, "[%s.%06llu] ", text, now.tv_nsec / NS_PER_US);
}

void log_at(enum log_level level, const char *format, ...)
{
	AUTO_STRBUF struct strbuf message = { 0 };
	AUTO_STRBUF struct strbuf out = { 0 };

	if ((int)level > log_level)
		return;
	STRBUF_ADD_VARARGS(&message, format);
	if (!has_timestamps)
		strbuf_add(&out, "tally: ");
	for (char *rest = message.text, *line; (line = strsep(&rest, "\n"));) {
		if (has_timestamps)
			add_timestamp(&out);
		escape_terminal(&out, line);
		strbuf_add_char(&out, '\n');
	}
	fwrite(out.text, 1, out.length, stderr);
}

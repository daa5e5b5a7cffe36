#include "base/log.h"

#include <string.h>

#include "base/escape.h"

int log_level = LOG_NOTE;

void log_at(enum log_level level, const char *format, ...)
{
	AUTO_STRBUF struct strbuf message = { 0 };
	AUTO_STRBUF struct strbuf out = { 0 };

	if ((int)level > log_level)
		return;
	STRBUF_ADD_VARARGS(&message, format);
	strbuf_add(&out, "tally: ");
	for (char *rest = message.text, *line; (line = strsep(&rest, "\n"));) {
		escape_terminal(&out, line);
		strbuf_add_char(&out, '\n');
	}
	fputs(out.text, stderr);
}

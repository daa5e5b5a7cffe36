/* Writes out the text that a printer has gathered. */
#pragma once

#include <stdio.h>

#include "base/file.h"

/* Leaves `text` empty, with its memory. A failure shows in ferror(). */
static inline void emit(struct strbuf *text, FILE *out)
{
	fwrite(strbuf_text(text), 1, text->length, out);
	strbuf_truncate(text, 0);
}

/* One refresh of a live command, to standard output and at once. */
MUST_CHECK static inline struct error *emit_refresh(const struct strbuf *text)
{
	return file_write_all(STDOUT_FILENO, text->text, text->length)
		       ? NULL
		       : error_system(errno, "cannot write to standard output");
}

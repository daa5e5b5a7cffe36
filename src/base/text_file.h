/* Text files that people make and name: configuration, tables and lists. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

/* Fills the empty `out` from `fd`, which may be -1 with errno set. A byte order mark is left in. */
MUST_CHECK struct error *text_file_read(int fd, const char *path, int limit_mib, struct strbuf *out);

/* A small file that is replaced while the agent runs: a token, a certificate or a key. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

/* All zero, but for `path`. */
struct secret {
	const char *path;
	struct strbuf bytes;
	int failure; /* the errno of the last read, or 0 */
	bool was_read;
};

/* Reads it again. True if the outcome is not that of the last time. */
bool secret_changed(struct secret *secret);
/* Why the last read gave nothing usable, or NULL. */
MUST_CHECK struct error *secret_check(const struct secret *secret);
/* Logs the outcome of taking up a change, and frees `err`. */
void secret_log_renewal(const char *what, struct error *err);
void secret_free(struct secret *secret);

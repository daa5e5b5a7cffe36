/*
 * Keeps names as text in each output format. Tasks, cgroups and symbols are named by whoever runs in a
 * container, and a name can hold any bytes.
 */
#pragma once

#include "base/strbuf.h"

/* Control characters and bytes that are not UTF-8 become \xNN. */
void escape_terminal(struct strbuf *out, const char *text);
/* Bytes that are not UTF-8 become \xNN; the rest is kept. */
void escape_to_utf8(struct strbuf *out, const char *text);
/* A whole JSON string, with its quotes. It is also safe inside an HTML script element. */
void escape_json(struct strbuf *out, const char *text);
/* One CSV field, quoted as in RFC 4180 if it holds the separator, a quote or a line break. */
void escape_csv(struct strbuf *out, const char *text, const char *separator);

/* A listing as JSON, alone or as the data of a page that shows it. docs/annotate.md describes the members. */
#pragma once

#include "model/annotation.h"

/* Each appends to `out`, which the caller may empty between them. */
void annotation_json_begin(const struct listing *listing, const char *title, bool as_page,
			   struct strbuf *out);
void annotation_json_add(const struct listing *listing, const struct annotation *function, bool is_first,
			 struct strbuf *out);
void annotation_json_end(bool as_page, struct strbuf *out);

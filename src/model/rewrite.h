/* Changes that a report makes to a profile before it adds it up. Each leaves the events' totals alone. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "model/profile.h"

/* `visit` may change the row, and returns whether to keep it. Two rows may then have the same key. */
void rewrite_rows(struct profile *profile,
		  bool (*visit)(const struct profile *, struct profile_row *, void *), void *context);
/* Removes every row, and all totals but what was due and lost: for other rows to take their place. */
void rewrite_clear_rows(struct profile *profile);
/* Removes all events but the one of this name, which need not have its modifiers. */
MUST_CHECK struct error *rewrite_keep_event(struct profile *profile, const char *name);
/* Ends each stack at its outermost function that matches. */
void rewrite_ignore_callees(struct profile *profile, const regex_t *functions);
/* Labels each row with its innermost function that matches, or with "[other]" unless those are dropped. */
void rewrite_label_parents(struct profile *profile, const regex_t *functions, bool drop_others);
/* Gives each inlined function a frame of its own, named "NAME (inlined)". */
void rewrite_expand_inlines(struct profile *profile);
/* Forgets inlined functions, and keeps each frame's innermost source line. */
void rewrite_drop_inlines(struct profile *profile);
/* Names functions as their symbol tables do. */
void rewrite_mangle(struct profile *profile);

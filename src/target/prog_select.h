/* What -b takes: ids, names, globs, tags, pinned paths, pid:PID, comm:NAME and `all`. */
#pragma once

#include "base/map.h"
#include "target/prog.h"

struct prog_selector {
	enum {
		SELECT_ID,
		SELECT_NAME, /* or tag */
		SELECT_GLOB,
		SELECT_PINS,
		SELECT_PID,
		SELECT_COMM,
	} kind;
	char *text;	 /* as typed */
	const char *key; /* the name, glob, path or comm in it */
	u64 number;	 /* the id or pid in it */
	struct map held; /* the ids that its pins or processes were last seen to hold */
};

typedef VEC(struct prog_selector) prog_selection;

/* Each of `lists` may hold several selectors, between commas. Asks nothing of the kernel. */
MUST_CHECK struct error *prog_selection_parse(const strvec *lists, prog_selection *out);
void prog_selection_free(prog_selection *selection);
/* Looks anew at what the selected pins and processes hold. */
void prog_selection_refresh(prog_selection *selection);

bool prog_selector_matches(const struct prog_selector *selector, const struct prog *prog);
/* Whether it also takes programs that are loaded later. */
bool prog_selector_follows(const struct prog_selector *selector);
/* Whether its programs get a row with their total. */
bool prog_selector_has_total(const struct prog_selector *selector);
/* For a selector that matches no program now: the error, or NULL if it may yet. */
MUST_CHECK struct error *prog_selector_unmatched(const struct prog_selector *selector);

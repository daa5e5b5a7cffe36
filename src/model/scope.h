/* A part of a profile that a browser has entered. It is said in words, so it outlasts any one profile. */
#pragma once

#include "model/sort_key.h"

/* The rows whose cell under a sort key, for their labels or their leaf, has this text. */
struct scope_term {
	char *key, *text;
};

/* All zero is the whole. */
struct scope {
	char *cgroup; /* with those below it */
	VEC(struct scope_term) terms;
};

void scope_add_term(struct scope *scope, const char *key, const char *text);
/* `to` starts zeroed. */
void scope_copy(struct scope *to, const struct scope *from);
void scope_free(struct scope *scope);

/*
 * Makes `part` a profile with branches and events of its own, which borrows all else from `whole`, even the
 * rows if it has them all. It can only be read. `hidden_modes` has a bit for each cpumode whose leaves are
 * left out. A term whose key the profile lacks is passed over.
 */
void scope_apply(const struct scope *scope, unsigned int hidden_modes, const struct profile *whole,
		 struct profile *part);
/* Lets its rows be filtered. */
void scope_part_own_rows(struct profile *part);
/* Makes shares relative to the rows that the part has. */
void scope_part_rebase(struct profile *part);
/* Accepts a zeroed one. */
void scope_part_free(struct profile *part);

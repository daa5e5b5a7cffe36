/* Finds out more about a stored profile's frames, from the files that are at hand when it is reported. */
#pragma once

#include "model/profile.h"
#include "sym/dso.h"

struct lookup_options {
	struct dsos_options files;
	bool named;   /* the profile was named from these already */
	bool lines;   /* source lines */
	bool inlines; /* and inlined functions */
};

/*
 * Demangles names, and names the code that has none: of another profiler's file, or with `symfs`. With
 * `kallsyms`, names the kernel's code again. Opens no file unless it must.
 */
void profile_lookup(struct profile *profile, const struct lookup_options *options);

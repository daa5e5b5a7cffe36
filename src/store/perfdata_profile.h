/* Adds the samples of a perf.data up into a profile. */
#pragma once

#include "store/replay.h"

/* Zero means the default. */
struct profile_wishes {
	struct replay_options replay;
	const strvec *keys; /* if the profile is only for a table: its sort keys, whose labels it then has */
	bool default_keys;  /* ...and the table also has the keys that suit the file */
	bool branches;	    /* also add up the samples' branch stacks */
	bool no_blocks;	    /* ...but not by where their blocks start, which multiplies them */
	u64 time_quantum;   /* of the key `time`, in ns */
};

MUST_CHECK struct error *perfdata_profile(struct perfdata *file, const struct profile_wishes *wishes,
					  struct profile **out);

/* Large profiles that are the same on every run. */
#pragma once

#include "model/profile.h"
#include "tests/unit/random.h"

enum {
	SEEDED_CALL_SITES = 4 /* in each function */
};

static inline u32 seeded_frame(struct profile *profile, u32 number)
{
	u32 function = number / SEEDED_CALL_SITES;
	struct profile_file file = { .path = profile_string(profile,
							    function % 7 ? "/bin/cc" : "/lib/libc.so.6") };
	u64 start = 0x1000 + 0x100ULL * function;
	u32 frame = profile_frame(profile, profile_file(profile, &file),
				  start + 8ULL * (number % SEEDED_CALL_SITES), 0);
	AUTO_FREE char *name = mem_format("function_%u", function);

	profile->frames.items[frame].function = profile_function(profile, name, NULL, start);
	return frame;
}

static inline u32 seeded_labels(struct profile *profile)
{
	u64 task = random_below(3);
	struct label labels[] = { label_text(profile, LABEL_COMM, task ? "cc" : "ld"),
				  label_number(LABEL_TID, 100 + task),
				  label_text(profile, LABEL_UNFINISHED, "too deep") };

	return profile_labels(profile, labels, random_below(50) ? 2 : 3);
}

/*
 * Adds `rows` rows to the profile's events, like a compiler's: each stack keeps most of the last one and
 * adds up to 20 frames, to a depth of about `depth`. Each call site calls a few others, so there is
 * recursion.
 */
static inline void seeded_fill(struct profile *profile, size_t rows, u32 functions, u32 depth)
{
	u32 sites = SEEDED_CALL_SITES * functions;
	AUTO_FREE u32 *frames = NEW_ARRAY(u32, sites);
	AUTO_VEC VEC(u32) path = { 0 };

	for (u32 i = 0; i < sites; i++)
		frames[i] = seeded_frame(profile, i);
	vec_push(&path, profile_stack_push(profile, 0, frames[0]));
	while (profile->rows.count < rows) {
		size_t dropped = random_below(path.count > depth ? 40 : 16);
		u64 samples = 1 + random_below(3);

		path.count -= MIN(dropped, path.count - 1);
		for (u64 added = random_below(21); added; added--) {
			u64 caller = profile->stacks.items[vec_last(&path)].frame;
			u32 frame = frames[(caller * 31 + random_below(6) * 7919) % sites];

			vec_push(&path, profile_stack_push(profile, vec_last(&path), frame));
		}
		profile_add(profile, vec_last(&path), seeded_labels(profile),
			    random_below(profile->events.count), samples, 1000 * samples);
	}
}

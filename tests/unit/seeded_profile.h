/* Profiles for tests: written out by hand as folded stacks, or drawn from a seed. */
#pragma once

#include "base/text.h"
#include "model/profile.h"

/*
 * `name` is "FUNCTION" or "FUNCTION+OFFSET". A function that starts with "k_" is in the kernel, one with
 * "lib_" in libc.so.6, and any other in /bin/app.
 */
static inline u32 made_up_frame(struct profile *profile, const char *name)
{
	AUTO_FREE char *function = mem_string_n(name, strcspn(name, "+"));
	bool kernel = text_after(name, "k_");
	const char *path = kernel		      ? "[kernel.kallsyms]"
			   : text_after(name, "lib_") ? "/lib/libc.so.6"
						      : "/bin/app";
	struct profile_file file = { .path = profile_string(profile, path), .cpumode = kernel };
	u64 start = 0x1000 + (hash_bytes(function, strlen(function)) & 0xffff00);
	u32 frame = profile_frame(profile, profile_file(profile, &file),
				  start + strtoul(name + strlen(function), NULL, 0), 0);

	profile->frames.items[frame].function = profile_function(profile, function, NULL, start);
	return frame;
}

/* `folded` is "outermost;...;leaf". */
static inline u32 made_up_stack(struct profile *profile, const char *folded)
{
	AUTO_STRVEC strvec names = { 0 };
	u32 stack = 0;

	strvec_split(&names, folded, ";");
	vec_for_each(name, &names)
		stack = profile_stack_push(profile, stack, made_up_frame(profile, *name));
	return stack;
}

static inline u32 made_up_task(struct profile *profile, const char *comm, u32 tid)
{
	struct label labels[] = { label_text(profile, LABEL_COMM, comm), label_number(LABEL_PID, tid),
				  label_number(LABEL_TID, tid) };

	return profile_labels(profile, labels, ARRAY_SIZE(labels));
}

/* Adds samples of the first event, with a period of 1000 each. */
static inline void made_up_add(struct profile *profile, const char *comm, u32 tid, const char *folded,
			       u64 samples)
{
	if (!profile->events.count)
		profile_add_event(profile, "cpu-clock", NULL);
	profile_add(profile, made_up_stack(profile, folded), made_up_task(profile, comm, tid), 0, samples,
		    1000 * samples);
}

static inline u32 made_up_below(u64 *seed, u32 limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 33) % limit;
}

/*
 * Like a compiler's: each stack keeps most of the last one and adds up to 20 frames, from `functions`
 * functions that each call a few others, to a depth of about `depth`.
 */
static inline void made_up_fill(struct profile *profile, u64 seed, size_t stacks, u32 functions, u32 depth)
{
	AUTO_FREE u32 *frames = NEW_ARRAY(u32, 4 * (size_t)functions);
	AUTO_VEC VEC(u32) path = { 0 };

	for (u32 i = 0; i < 4 * functions; i++) {
		AUTO_FREE char *name =
			mem_format("%sfunction_%u+%u", i / 4 % 7 ? "" : "lib_", i / 4, 8 * (i % 4));

		frames[i] = made_up_frame(profile, name);
	}
	if (!profile->events.count)
		profile_add_event(profile, "cpu-clock", NULL);
	vec_push(&path, made_up_stack(profile, "_start;main"));
	while (profile->rows.count < stacks) {
		size_t dropped = made_up_below(&seed, path.count > depth ? 40 : 16),
		       added = 1 + made_up_below(&seed, 20);

		path.count -= MIN(dropped, path.count - 1);
		for (; added; added--) {
			u64 caller = profile->stacks.items[vec_last(&path)].frame,
			    choice = made_up_below(&seed, 6);
			u32 frame = frames[(caller * 31 + choice * 7919) % (4 * (u64)functions)];

			vec_push(&path, profile_stack_push(profile, vec_last(&path), frame));
		}
		u32 samples = 1 + made_up_below(&seed, 3), task = made_up_below(&seed, 3);

		profile_add(profile, vec_last(&path), made_up_task(profile, task ? "cc" : "ld", 100 + task),
			    made_up_below(&seed, profile->events.count), samples, 1000ULL * samples);
	}
}

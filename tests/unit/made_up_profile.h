/* Fills a profile from stacks that are written as in folded output. */
#pragma once

#include "base/text.h"
#include "model/profile.h"

#define MADE_UP_PERIOD 1000000

static inline u32 made_up_event(struct profile *profile, const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_SOFTWARE };

	for (u32 event = 0; event < profile->events.count; event++)
		if (text_equal(profile_text(profile, profile->events.items[event].name), name))
			return event;
	attr.config = text_equal(name, "cpu-clock") ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
	return profile_add_event(profile, name, &attr);
}

/* A name that starts with k_ is the kernel's. Its address depends on what the profile held before. */
static inline u32 made_up_frame(struct profile *profile, const char *name)
{
	bool kernel = text_after(name, "k_");
	struct profile_file file = { .path = profile_string(profile,
							    kernel ? "[kernel.kallsyms]" : "/bin/app"),
				     .cpumode = kernel ? CPUMODE_KERNEL : CPUMODE_USER };
	u64 offset = 16ULL * profile_string(profile, name);
	u32 function = profile_function(profile, name, NULL, offset);
	u32 frame = profile_frame(profile, profile_file(profile, &file), offset, 0);

	profile->frames.items[frame].function = function;
	return frame;
}

/* `folded` is "comm;outermost;...;leaf". `container` may be empty. */
static inline void made_up_stack(struct profile *profile, const char *event, const char *container,
				 const char *folded, u64 samples)
{
	AUTO_STRVEC strvec names = {};
	u32 stack = 0;

	strvec_split(&names, folded, ";");
	for (size_t i = 1; i < names.count; i++)
		stack = profile_stack_push(profile, stack, made_up_frame(profile, names.items[i]));
	struct label labels[] = { label_text(profile, LABEL_COMM, names.items[0]),
				  label_text(profile, LABEL_CONTAINER, container) };

	profile_add(profile, stack, profile_labels(profile, labels, *container ? 2 : 1),
		    made_up_event(profile, event), samples, samples * MADE_UP_PERIOD);
}

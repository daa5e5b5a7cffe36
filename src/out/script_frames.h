/* The frames of `script` on a perf.data: numbered as samples come, and named a page at a time. */
#pragma once

#include "out/script.h"
#include "records/namer.h"
#include "sym/profile_lookup.h"

struct script_frames {
	struct batch *batch; /* numbers them, by batch_frames() */
	struct namer namer;  /* its profile keeps their names */
	VEC(u32) numbers;    /* the profile's, for each that has been named */
	struct lookup_options lookup;
};

void script_frames_init(struct script_frames *frames, const struct script_style *style);
void script_frames_free(struct script_frames *frames);
/* Names those that are new, with their source lines if the style shows them. */
void script_frames_name(struct script_frames *frames);
/* Between pages. Once it holds many names, it starts over with another batch and profile. */
void script_frames_trim(struct script_frames *frames);

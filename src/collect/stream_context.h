/*
 * What a reader needs to make sense of a stream's samples, and the kernel's own records do not tell: the
 * tasks that ran before it began, cgroups' paths, and which file each mapping shows.
 */
#pragma once

#include "base/intern.h"
#include "collect/sampler.h"
#include "collect/stream_queue.h"

/* All zero, but for the first three. */
struct stream_context {
	struct sampler_host *host;
	struct stream_piece *piece;    /* that it adds to */
	struct perf_event_attr layout; /* of the sample_id of its records */

	u32 generation; /* rises with each restart, and after each gap */
	u64 gaps;	/* the host's, at the last sample */
	struct map threads, cgroups, files;
	u64 last_cgroup;
	struct intern paths;
	VEC(struct build_id) ids; /* that the table of build-ids has for each of `paths` */
};

/* Forgets what was told, and tells of every task that lives now. */
void stream_context_restart(struct stream_context *context);
/* The kernel's record of this mapping is in the stream, and the machine has followed it. */
void stream_context_follow_mmap(struct stream_context *context, const struct record *record);
/* The stream has the kernel's record of a fork or a name, which after a loss may not be the last word. */
void stream_context_follow_task(struct stream_context *context, const struct record *record);
/* Call these three, in order, just before the sample is added. `frames` are addresses in user mode. */
void stream_context_add_thread(struct stream_context *context, const struct record *sample);
void stream_context_add_cgroup(struct stream_context *context, const struct record *sample);
void stream_context_add_code(struct stream_context *context, const struct record *sample, const u64 *frames,
			     size_t depth);
void stream_context_free(struct stream_context *context);

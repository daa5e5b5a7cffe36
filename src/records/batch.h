/*
 * Samples added up by stack and labels, with frames as (image, offset) but without names. A batch is filled
 * by the thread that follows the records, and may then be named by another (records/builder.h).
 */
#pragma once

#include "model/profile.h"
#include "records/tasks.h"

struct machine;
struct batch;
typedef VEC(struct batch *) batch_list;

struct batch_label {
	const char *key;
	const char *text; /* or NULL for a number */
	u64 number;
};

struct batch_sample {
	u64 time;
	s32 pid, tid;	  /* in the recorder's PID namespace; 0 for idle and for a task outside it */
	s32 cpu;	  /* or -1 for no label */
	u64 cgroup;	  /* its id, or 0 */
	const char *comm; /* or NULL for the name that the thread had at `time` */

	/* Innermost first. A user-mode caller is its return address less 1, so that it lies in the call. */
	const u64 *kernel_frames, *user_frames;
	size_t kernel_depth, user_depth;
	enum cpumode foreign_mode; /* if not 0, `kernel_frames` are a guest's or a hypervisor's */
	const char *unfinished;	   /* why the stack stops short of the entry point, or NULL */

	const struct batch_label *labels; /* any others */
	size_t label_count;
};

struct batch *batch_new(void);
void batch_free(struct batch *batch);
/* Frees its batches too. */
void batch_list_free(batch_list *list);

/*
 * Finds or adds the sample's row. `machine` must have followed the records up to the sample's time. In a live
 * run, the user stack is cut, and marked, at the first caller that lies in no mapping.
 */
u32 batch_row(struct batch *batch, struct machine *machine, const struct batch_sample *sample);
/* `last_time` is that of the latest of these samples. Frames whose code changed in between are marked. */
void batch_count(struct batch *batch, u32 row, size_t event, u64 samples, u64 period, u64 last_time);
/* In place of rows, for frames that are only to be named: their numbers, which hold until the next call. */
const u32 *batch_frames(struct batch *batch, struct machine *machine, const struct batch_sample *sample);
/* Samples of `event` that were due and are in no row. */
void batch_lose(struct batch *batch, size_t event, enum loss_reason reason, u64 samples);
/* Samples that the event took outside the chosen cgroups, which are no loss. */
void batch_skip(struct batch *batch, size_t event, u64 samples, u64 period);
/* The event counted `count` more, and each of `counters` more counters may stop short of a whole period. */
void batch_expect(struct batch *batch, size_t event, u64 count, u64 counters);
/* New tasks have inherited this many counters, each of which starts a period afresh. */
void batch_inherit(struct batch *batch, size_t event, u64 counters);
/* Settles the names of its cgroups. After this the batch does not depend on `machine`. */
void batch_seal(struct batch *batch, struct machine *machine);

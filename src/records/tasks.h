/*
 * Threads, processes and their executable mappings over time. Questions name a time, so the answers are right
 * across execs, remaps and the reuse of ids. Ids are those of the recorder's PID namespace.
 */
#pragma once

#include "records/image.h"

#define TIME_NEVER UINT64_MAX

/* It was there from `born` until just before `ended`. */
struct mapping {
	u64 start, end;
	u64 offset; /* in the image, of `start` */
	u64 born, ended;
	struct image *image;
};

/* One address space: a fork or an exec starts another. */
struct process {
	s32 pid;
	u64 born, ended;
	u64 generation;		      /* rises with each change of its mappings */
	u64 remapped;		      /* when a mapping last replaced part of another, or 0 */
	VEC(struct mapping) mappings; /* as of the latest record: sorted, and none overlaps another */
	VEC(struct mapping) replaced; /* until tasks_forget() */
};

struct tasks;

/* NULL if it is unknown. It stays in place until tasks_forget(). */
struct process *tasks_process(struct tasks *tasks, s32 pid, u64 time);
/* NULL if nothing executable was there. It stays in place until the next record is followed. */
const struct mapping *process_mapping(const struct process *process, u64 address, u64 time);

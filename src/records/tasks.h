/*
 * Threads and processes over time. Questions name a time, so the answers are right across execs and the reuse
 * of ids. Ids are those of the recorder's PID namespace.
 */
#pragma once

#include "base/clock.h"
#include "records/process.h"

/* How long a reader remembers a task after its exit, during which it may still be sampled. */
#define TASKS_AFTERLIFE (10 * NS_PER_SECOND)

enum {
	COMM_SIZE = 16
};

struct tasks;

/* If `live`, the records are this machine's, and /proc fills in what they do not tell. */
struct tasks *tasks_new(struct dsos *dsos, bool live);
void tasks_free(struct tasks *tasks);

/* The first file that this process maps is the main binary. */
void tasks_set_main(struct tasks *tasks, s32 pid);
/* Takes MMAP, MMAP2, COMM, FORK and EXIT in order of time, and ignores the rest. */
void tasks_follow(struct tasks *tasks, const struct record *record);
/*
 * If `live`, call it a few times a second. Taking each root at its exec would cost more than all the
 * rest of following a short process, and find it gone.
 */
void tasks_take_roots(struct tasks *tasks);
/* Reads a process that ran before the records began from /proc. */
void tasks_read_process(struct tasks *tasks, s32 pid);
/*
 * Records were lost: from `time` on, each process is read from /proc again when it is next asked about. So is
 * one that starts before `until`, since its next records may be among the lost.
 */
void tasks_distrust(struct tasks *tasks, u64 time, u64 until);
/* Frees what ended before `time`. */
void tasks_forget(struct tasks *tasks, u64 time);

struct living_thread {
	struct process *process;
	s32 tid;
	const char *comm;
};
typedef VEC(struct living_thread) living_threads;

/* Those of one process are adjacent. The caller frees the list. */
living_threads tasks_list_living(struct tasks *tasks);
/* NULL if it is unknown. It stays in place until tasks_forget(). */
struct process *tasks_process(struct tasks *tasks, s32 pid, u64 time);
/* The process of the latest thread with this id; the id itself if that is unknown. */
s32 tasks_pid(const struct tasks *tasks, s32 tid);
/* NULL if it is unknown; else COMM_SIZE bytes, padded with NULs. */
const char *tasks_comm(struct tasks *tasks, s32 pid, s32 tid, u64 time);
/*
 * As process_mapping(), for an address that was certainly executed. No record tells of mremap(), so if
 * nothing is known there it looks in /proc.
 */
struct mapping *tasks_leaf_mapping(struct tasks *tasks, struct process *process, u64 address, u64 time);

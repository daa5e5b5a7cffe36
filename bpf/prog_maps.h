/*
 * What the probes around a BPF program and collect/ share.
 *
 * The entry probe reads every counter into a frame of its CPU, and the exit probe adds the differences to the
 * target's totals. A program cannot change CPU in a run, but its task can sleep or be preempted, so frames
 * are kept by task and target, and are paused while the task is off the CPU.
 */
#pragma once

#include "bpf/prog_buckets.h"

/* The words of a reading. Software events follow, then hardware events. */
enum {
	PROG_WORD_ZERO, /* for what cannot happen in a run */
	PROG_WORD_TIME,
	PROG_WORD_SWITCHES,
	PROG_FIXED_WORDS,
	PROG_MAX_WORDS = 32,
	PROG_FRAME_BITS = 4,
	PROG_KEPT_EVENTS = 8, /* the most pointers that Linux 6.1 keeps in one value of a map */
};

struct prog_frame {
	__u64 run; /* the address of the probes' context, which no other run in progress has */
	__u64 start[PROG_MAX_WORDS];
};

struct prog_cpu {
	__u64 events[PROG_MAX_WORDS];	   /* for each software event, the address of its struct perf_event */
	__u64 tasks[1 << PROG_FRAME_BITS]; /* of each frame, or 0 if it is free */
	struct prog_frame frames[1 << PROG_FRAME_BITS];
};

/* Of one target on one CPU. Without a histogram, the map leaves out `buckets` and unused words. */
struct prog_totals {
	__u64 measured; /* the runs that `words` and `buckets` cover */
	__u64 unpaired; /* those whose frame was missing, or was taken over by a later run */
	__u64 longest_ns;
	__u64 words[PROG_MAX_WORDS];
	__u64 padding[5]; /* to whole cache lines */
	__u32 buckets[PROG_BUCKETS];
};

/* Fixed at load, so that the verifier removes what a run does not use. */
struct prog_config {
	__u32 software_end, words;
	__u32 timed, histogram;
	__u32 event_type;   /* for read_software_event() */
	__u32 has_pointers; /* software events are in `kept_events` */
};

/*
 * Opens inherited events on running processes, which may make threads meanwhile. Such a thread has the events
 * that its parent had by then, and must get the others, but none twice. The kernel does not tell which it
 * has, so that is worked out from the times of births, and an opening that a birth may have overlapped is
 * done again.
 */
#pragma once

#include "collect/clone_watch.h"
#include "collect/side_band.h"

/* A site is the events of one thread on one CPU. */
struct newborn_plan {
	struct error *(*open)(void *context, pid_t tid, int cpu);
	/* Mostly one of the latest. The kernel takes the events from the thread's heirs too. */
	void (*close)(void *context, pid_t tid, int cpu);
	void *context;
	struct cpuset cpus;
	size_t descriptors; /* of a thread */
};

struct newborn_site {
	pid_t tid;
	int cpu;
	/* A thread born before `opening` lacks the events, and one born after `clear` has them. */
	u64 opening, opened, clear;
	struct clone_look first_look;
	bool looked, unwanted;
};

struct birth {
	pid_t tid, parent;
	u64 time;
};

/* All zero, but for the first. */
struct newborn {
	const struct target *target;

	struct newborn_plan plan;
	struct side_band *side_band;
	VEC(struct newborn_site) sites;
	VEC(struct birth) births;
	struct map lives; /* flags, by thread */
	struct clone_watch clones;
	bool lost_births;
};

/* Call as soon as the side band is open, and give each of its records to newborn_follow(). */
void newborn_watch(struct newborn *newborn, struct side_band *side_band);
void newborn_follow(struct newborn *newborn, const struct record *record);
/* Opens sites for the target's threads. Those of an earlier call must have been closed. */
MUST_CHECK struct error *newborn_open(struct newborn *newborn, const struct newborn_plan *plan);
/* Without a side band, after newborn_open(): whether any thread was born meanwhile. */
bool newborn_any(struct newborn *newborn);
/* With one: opens and closes sites until each thread has the events once. */
MUST_CHECK struct error *newborn_adopt(struct newborn *newborn);
void newborn_close_all(struct newborn *newborn);
/* Leaves the sites open. Later records are ignored. */
void newborn_free(struct newborn *newborn);

/* All of the above, for a run without a side band. In newborn_alone.c. */
MUST_CHECK struct error *newborn_attach(const struct target *target, const struct newborn_plan *plan);

/* What a run of `stat` asks of the code that counts: the perf engine, the BPF engine or the prober of BPF
 * programs. */
#pragma once

#include "base/loop.h"
#include "model/counts.h"
#include "target/target.h"

/* All of it is borrowed, and outlives the counter. */
struct counter_request {
	struct event_list *events; /* an event may be changed to count user mode only */
	const struct target *target;
	bool starts_on_exec;   /* the launched command's exec starts the counting */
	enum place_kind place; /* split by CPU, core and so on */
	int cache_level;       /* for PLACE_CACHE */
	bool per_thread;
	bool per_cgroup;
	const char *for_each_cgroup; /* or NULL */
	bool intervals;		     /* read many times, so rows of owners that have gone may be dropped */
	struct counts *counts; /* the counter adds the rows, and leaves the tool events of time absent */
	struct loop *loop;     /* for what must be done between reads */
};

struct counter;

struct counter_ops {
	/* Starts counting, or under `starts_on_exec` gets ready to. */
	struct error *(*start)(struct counter *counter);
	/* Adds to the rows what was counted since the start or the last read. */
	struct error *(*read)(struct counter *counter);
	/* Accepts a half-built counter, and forgets its sources in the loop. */
	void (*close)(struct counter *counter);
};

/* The first member of an engine's own state. */
struct counter {
	const struct counter_ops *ops;
	const struct counter_request *request;
};

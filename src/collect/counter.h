/* What `stat` asks of the code that counts: the perf engine, the BPF engine or that for BPF programs. */
#pragma once

#include "base/loop.h"
#include "collect/engine.h"
#include "model/counts.h"
#include "target/target.h"

/* -b, as typed. */
struct prog_request {
	strvec selectors;
	enum prog_method method;
	bool histogram;
	bool may_be_none;	/* a glob that matches nothing yet is worth no note */
	int statistics_percent; /* if not 0, with that `method`: they are on for this share of the time */
};

/* All of it is borrowed, and outlives the counter. */
struct counter_request {
	struct event_list *events; /* an event may be changed to count user mode only */
	const struct target *target;
	bool starts_on_exec;   /* the launched command's exec starts the counting */
	enum place_kind place; /* split by CPU, core and so on */
	int cache_level;       /* for PLACE_CACHE */
	bool per_thread;
	bool per_cgroup;
	bool idle_cgroups; /* each with tasks at the first read gets a row, hidden while it does not run */
	const char *for_each_cgroup;	     /* or NULL */
	bool cgroups_are_paths;		     /* that is never taken for patterns */
	const struct prog_request *programs; /* NULL unless BPF programs are what is counted */
	bool intervals;	       /* read many times, so rows of owners that have gone may be dropped */
	struct counts *counts; /* the counter adds the rows; the run fills in the tool events of time */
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

/* What an engine could not charge to its true owner. */
struct counter_losses {
	u64 unplaced_ns; /* CPU time that is in no row */
	u64 late_moves;	 /* between cgroups */
};

/* The first member of an engine's own state. */
struct counter {
	const struct counter_ops *ops;
	const struct counter_request *request;
	enum engine engine;
	struct counter_losses losses; /* since the start, as of the last read */
	bool other_engine_may_work;   /* should opening fail: the fault is not in the request */
};

/* Opens the engine that was asked for, or the best that works. */
MUST_CHECK struct error *counter_open(const struct counter_request *request, enum engine engine,
				      struct counter **out);
void counter_close(struct counter *counter);
DEFINE_AUTO(struct counter, counter_close)

/*
 * The two engines, and the counter of BPF programs. Each sets *out before anything can fail, and leaves
 * closing it to the caller.
 */
MUST_CHECK struct error *count_bpf_open(const struct counter_request *request, struct counter **out);
MUST_CHECK struct error *count_perf_open(const struct counter_request *request, struct counter **out);
MUST_CHECK struct error *prog_counter_open(const struct counter_request *request, struct counter **out);

/* Appends what is counted in BPF programs without -e. */
MUST_CHECK struct error *prog_add_default_events(struct event_list *list);

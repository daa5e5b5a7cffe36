/*
 * What the two sampling engines implement, and what they are given. An engine is opened on the main thread.
 * From then until it is closed it runs only on the ring thread, which owns everything in struct sampler_host.
 */
#pragma once

#include "base/loop.h"
#include "event/sampling.h"
#include "records/batch.h"
#include "records/machine.h"
#include "target/target.h"

struct backlog;
struct stream_queue;

/* All of it is borrowed, and outlives the engine. */
struct sampler_request {
	struct event_list *events; /* an event may be changed to sample user mode only */
	const struct target *target;
	struct sampling_options options;
	bool starts_on_exec;	     /* the launched command's exec starts the sampling */
	bool off_cpu;		     /* adds offcpu-time, as the event after the last of `events` */
	bool keeps_code;	     /* of BPF programs, which must be read while they are loaded */
	struct stream_queue *stream; /* if set, each sample goes there, and batches hold only totals */
	struct backlog *backlog;     /* if set, samples are lost while it is full */
};

struct sampler_host {
	const struct sampler_request *request;
	struct machine *machine;
	struct tasks *tasks; /* the machine's */
	struct loop loop;    /* the ring thread's: add descriptors and timers freely */
	struct sampling_support support;
	const bool *enabled; /* by event; all false until sampling starts */
	u64 clock_offset;    /* what a record's own time is ahead of its decoded one, with -k */
	u64 lost_side_band;
	u64 gaps;	  /* rises whenever records of tasks may have been missed */
	bool may_use_bpf; /* for a stream: --engine perf was not given */

	/* For an engine that `filters_cgroups`. A drain follows each change. */
	bool has_cgroups; /* only tasks in `cgroups` and below count, even while there are none */
	bool cgroups_v1;
	VEC(u64) cgroups; /* the ids that -G and --container stand for now */
};

/* Follows every side-band record written so far, so that `tasks` is right for any sample already taken. */
void sampler_catch_up(struct sampler_host *host);
/* Appends the hardware trace of each CPU that has `least` bytes or more, as records/auxtrace.h chunks. */
void sampler_take_traces(struct sampler_host *host, u64 least, struct strbuf *out);
/* Hands over a batch to be named. */
void sampler_submit(struct sampler_host *host, struct batch *batch);

struct sampler;

/* Those marked optional may be NULL. */
struct sampler_ops {
	bool filters_cgroups; /* for -G and --container it wants events on whole CPUs */
	/* Optional. Changes what an event will be opened with. It starts with ids and time only. */
	void (*shape)(struct sampler *sampler, size_t event, struct perf_event_attr *attr);
	/*
	 * Optional. Called for each descriptor before it is enabled, also in mid-run when a CPU comes online
	 * or a container restarts. The descriptor is borrowed.
	 */
	struct error *(*attach)(struct sampler *sampler, size_t event, int fd);
	/* Optional. Called before events are enabled or the command is let go, and when `enabled` changes. */
	struct error *(*start)(struct sampler *sampler);
	/* Optional. Takes each PERF_RECORD_SAMPLE, in order. An engine that has it gets rings for them. */
	void (*sample)(struct sampler *sampler, const struct record *record);
	/* Optional. Takes every other record of the kernel's, after the machine has. */
	void (*follow)(struct sampler *sampler, const struct record *record);
	/* Optional. The labels that an event's rows have beyond the usual ones, or NULL. */
	const strvec *(*labels)(struct sampler *sampler, size_t event);
	/*
	 * Submits all that was sampled before the call: about once a second, and `last` after the events have
	 * been disabled. What ended before one drain is forgotten after the next.
	 */
	struct error *(*drain)(struct sampler *sampler, bool last);
	/* Accepts a half-built engine, and forgets its sources in the loop. */
	void (*close)(struct sampler *sampler);
};

/* The first member of an engine's own state. */
struct sampler {
	const struct sampler_ops *ops;
	struct sampler_host *host;
	const bool *keyed; /* by event, or NULL: the tracepoints that it attaches to itself, for --key */
};

/* No event is open yet. If the BPF engine fails here or in `attach`, the perf engine may take over. */
MUST_CHECK struct error *sample_perf_open(struct sampler_host *host, struct sampler **out);
MUST_CHECK struct error *sample_bpf_open(struct sampler_host *host, struct sampler **out);
MUST_CHECK struct error *sample_stream_open(struct sampler_host *host, struct sampler **out);

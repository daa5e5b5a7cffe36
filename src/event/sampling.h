/* The perf_event_attr that an event is sampled with, and that of the side-band event beside it. */
#pragma once

#include <time.h>

#include "event/attr.h"

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,	  /* frame pointers only */
	CALL_GRAPH_DWARF, /* .eh_frame rules, and frame pointers where code has none: what -g means */
};

/* In place of a clock's id: the kernel's own clock for perf events, which a hardware trace's is tied to. */
#define PERF_CLOCK ((clockid_t)-1)

/* For a recording of each sample; see event/stream_attr.h. */
struct stream_options {
	bool on;
	bool timestamps; /* -T, which only asks for a stream: all have them */
	bool raw, addresses, weights, switch_events, unbuffered;
	bool physical_addresses, data_page_sizes;
	bool no_build_ids, all_build_ids;
	bool overwrite;
	bool no_bpf_events;
	bool no_earlier_tasks, no_earlier_mappings; /* --synth */
	bool has_clock;
	clockid_t clock;
};

/* As typed. Zero is the default. */
struct sampling_options {
	u64 frequency; /* -F */
	u64 period;    /* -c */
	enum call_graph call_graph;
	u32 stack_bytes; /* --call-graph dwarf,SIZE: what the perf engine copies */
	u64 branches;	 /* -b and -j, as PERF_SAMPLE_BRANCH_ bits */
	bool sample_cpu;
	u64 ring_bytes; /* -m */
	bool build_id_mmap;
	strvec keys; /* --key: the fields by which tracepoints are added up */
	struct stream_options stream;
};

enum {
	SAMPLING_DEFAULT_FREQUENCY = 4000,
	SAMPLING_STACK_LIMIT = 65528, /* the most that the kernel copies */
};

/* What older kernels may lack. */
struct sampling_support {
	bool lost_count, build_ids, cgroups;
	bool inherited_reads; /* :S in children */
};

/* Refuses what cannot be sampled, by name. */
MUST_CHECK struct error *sampling_check(const struct event_list *list,
					const struct sampling_options *options);

/* Its samples have only ids and time. `disabled` and `enable_on_exec` are as in attr_for_counting(). */
struct perf_event_attr attr_for_sampling(const struct event_list *list, size_t event, size_t part,
					 struct attr_context context, const struct sampling_options *options);
/* Asks for all that is needed to make a row of each sample in user space. */
void attr_add_sample_fields(struct perf_event_attr *attr, const struct sampling_options *options,
			    u64 unwind_registers);
/* The dummy event that tells of tasks, mappings, cgroups and generated kernel code. */
struct perf_event_attr attr_for_side_band(bool starts_on_exec);
/* A disabled dummy event whose ring others can write to. */
struct perf_event_attr attr_for_ring(u32 wake_at_bytes);
void attr_set_clock(struct perf_event_attr *attr, clockid_t clock);
void attr_limit_to(struct perf_event_attr *attr, struct sampling_support support);

/* Samples a second while it runs, or 0 if that depends on the work. */
u64 attr_sample_rate(const struct perf_event_attr *attr);
/* The period of every sample, or 0 if the kernel adjusts it. */
u64 attr_fixed_period(const struct perf_event_attr *attr);
/* Whether the event's count over the periods of its samples tells how many were due. */
bool attr_count_tells_samples(const struct perf_event_attr *attr);
static inline clockid_t sampling_clock(const struct sampling_options *options)
{
	return options->stream.has_clock ? options->stream.clock : CLOCK_MONOTONIC;
}

/* kernel.perf_event_max_sample_rate. */
u64 sampling_top_rate(void);

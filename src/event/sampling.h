/* The perf_event_attr that an event is sampled with, and that of the side-band event beside it. */
#pragma once

#include "event/attr.h"

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FP,	  /* frame pointers only */
	CALL_GRAPH_DWARF, /* .eh_frame rules, and frame pointers where code has none: what -g means */
};

/* As typed. Zero is the default. */
struct sampling_options {
	u64 frequency; /* -F */
	u64 period;    /* -c */
	enum call_graph call_graph;
	u32 stack_bytes; /* --call-graph dwarf,SIZE: what the perf engine copies */
	bool sample_cpu;
};

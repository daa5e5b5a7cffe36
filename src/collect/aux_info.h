/* What a decoder must know of this machine to make sense of its trace. */
#pragma once

#include "event/event.h"
#include "records/auxtrace.h"

/* The clock that stamps a trace: the TSC, or Arm's system counter. */
u64 aux_ticks(void);
/* How those ticks become times of PERF_CLOCK. `has_zero` is false if the kernel does not say. */
struct trace_clock aux_clock(void);
/* Appends the records that describe this event's trace. `on_cpus` is for a target of whole CPUs. */
void aux_info_encode(const struct event *event, bool on_cpus, struct strbuf *out);

/* The attrs of a stream: those that its events are opened with, and those that its perf.data shows. */
#pragma once

#include "event/sampling.h"

/* Makes it a stream if the events or the options need one. `on_cpus` is for a target of whole CPUs. */
void stream_settle(const struct event_list *list, bool on_cpus, struct sampling_options *options);

/* Adds to what attr_for_sampling() and attr_add_sample_fields() gave. */
void attr_add_stream_fields(struct perf_event_attr *attr, const struct event_list *list, size_t event,
			    const struct sampling_options *options);
/* For samples whose user stack is unwound elsewhere. */
void attr_drop_stack_copy(struct perf_event_attr *attr);
/* Adds to what attr_for_side_band() gave. */
void attr_add_stream_side_band(struct perf_event_attr *attr, const struct sampling_options *options);
/*
 * What describes the samples once tally has composed them. The side-band records are written as the first
 * event's, which `side_band` is given for; else it is NULL.
 */
struct perf_event_attr attr_as_streamed(struct perf_event_attr attr, const struct perf_event_attr *side_band);

/*
 * Samples a target with either engine. A thread of its own reads the rings and hands over a batch about once
 * a second, which the caller pours into whichever profile it likes. Nothing here grows with time.
 */
#pragma once

#include "collect/engine.h"
#include "collect/sampler.h"
#include "records/builder.h"

struct sampling;

/*
 * Checks the events and the rate against the machine. With no event, adds the default. Where there is no PMU,
 * cycles become cpu-clock, with a note.
 */
MUST_CHECK struct error *sampling_settle_events(struct event_list *events, struct sampling_options *options);

/* Raises the limit of descriptors, so call it once the command has been forked. */
struct dsos *sampling_new_dsos(bool fill_cache);
/* `request` and `dsos` outlive it. From here on it follows the target's tasks, but does not sample yet. */
MUST_CHECK struct error *sampling_open(const struct sampler_request *request, enum engine engine,
				       struct dsos *dsos, struct sampling **out);
void sampling_close(struct sampling *sampling);
DEFINE_AUTO(struct sampling, sampling_close)

/* Whether any of its samples can be in the kernel. */
bool sampling_takes_kernel(const struct sampler_request *request);
enum engine sampling_engine(const struct sampling *sampling);
/* An empty profile with the events that are sampled. */
struct profile *sampling_new_profile(const struct sampling *sampling);

/* As a recording shows it. */
struct perf_event_attr sampling_attr(const struct sampling *sampling, size_t event);

/* Starts the events for which `enabled` is set. A later call also stops the others. */
MUST_CHECK struct error *sampling_start(struct sampling *sampling, const bool *enabled);
/* Makes ready all that was sampled before the call. */
MUST_CHECK struct error *sampling_flush(struct sampling *sampling);
/* Readable when sampling_collect() has something to do. */
int sampling_ready_fd(const struct sampling *sampling);
/* Adds the batches that are ready. It may be called on a thread of its own. */
void sampling_collect(struct sampling *sampling, struct builder *builder);
/* In place of that: the batches themselves. */
batch_list sampling_take(struct sampling *sampling);
/* Readable once sampling has broken down; sampling_stop() then says why. */
int sampling_failed_fd(const struct sampling *sampling);
/* Ends the sampling for good, and makes all that is left ready. */
MUST_CHECK struct error *sampling_stop(struct sampling *sampling);
/* How many records of tasks and mappings did not fit in their rings. */
u64 sampling_lost_side_band(const struct sampling *sampling);

/* A watch's sampling, and the thread that names its samples and fills its windows. For any thread. */
#pragma once

#include "live/watch.h"

struct watch_samples;

MUST_CHECK struct error *watch_samples_open(const struct watch_plan *plan, const struct run *run,
					    struct watch_samples **out);
/* A failure shows in watch_samples_failure(). */
void watch_samples_start(struct watch_samples *samples);
void watch_samples_close(struct watch_samples *samples);
DEFINE_AUTO(struct watch_samples, watch_samples_close)

const struct error *watch_samples_failure(struct watch_samples *samples);
const struct event_list *watch_samples_events(const struct watch_samples *samples);
struct watch_window *watch_samples_open_window(struct watch_samples *samples);
/* Fills in the samples and the losses. */
void watch_samples_count(struct watch_samples *samples, struct watch_cost *cost);

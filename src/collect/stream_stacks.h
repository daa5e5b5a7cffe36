/*
 * The user stacks of a stream's tracepoints. A copy of the stack would fill a ring with a hundred hits, so
 * the program on the tracepoint unwinds each and sends its frames, just before the kernel makes the sample.
 */
#pragma once

#include "collect/sampler.h"
#include "records/sample.h"

struct stream_stacks;

MUST_CHECK struct error *stream_stacks_open(struct sampler_host *host, struct stream_stacks **out);
void stream_stacks_close(struct stream_stacks *stacks);
DEFINE_AUTO(struct stream_stacks, stream_stacks_close)

/* Call before any event is enabled. */
MUST_CHECK struct error *stream_stacks_start(struct stream_stacks *stacks);
/* Sets `user` and `unfinished`. Each CPU's samples must come in order. */
void stream_stacks_find(struct stream_stacks *stacks, const struct record *sample, struct sample_stacks *out);
/* At each drain: follows changes of the target and of the enabled events, and adds the skipped hits. */
MUST_CHECK struct error *stream_stacks_drain(struct stream_stacks *stacks, struct batch *batch);

/* The user-space half of --key: what the program is to read of each tracepoint, and the labels from that. */
#pragma once

#include "collect/sample_bpf_kernel.h"

#include "collect/hit_filter.h"

struct keyed_event {
	int fd, link_fd; /* -1 unless it is a tracepoint, and attached */
	strvec labels;	 /* one for each key of its plan */
	u64 reported_skips;
};

/* All zero, but for `host`, until sample_hits_plan(). */
struct sample_hits {
	const struct sampler_host *host;
	struct sample_kernel *kernel;
	VEC(struct keyed_event) events;
	VEC(struct hit_plan) plans;
	hit_tests tests;
	bool *is_keyed; /* by event */

	struct map values; /* by CPU: the struct hit_values that came last */
	struct batch_label labels[HIT_KEY_LIMIT];
	char texts[HIT_KEY_LIMIT][HIT_TEXT_SIZE + sizeof("...")];
};

/* Checks the keys and the filters, before anything is loaded. */
MUST_CHECK struct error *sample_hits_plan(struct sample_hits *hits);
/* Attaches to the tracepoints. They count from sample_hits_switch() on. */
MUST_CHECK struct error *sample_hits_attach(struct sample_hits *hits, struct sample_kernel *kernel);
/* `enabled` is by event, or NULL for none. */
void sample_hits_switch(struct sample_hits *hits, const bool *enabled);
void sample_hits_free(struct sample_hits *hits);

/* Takes a MESSAGE_VALUES. */
void sample_hits_remember(struct sample_hits *hits, const void *message, size_t size);
/* Fills `labels` for a sample, and returns how many it has. */
size_t sample_hits_label(struct sample_hits *hits, const struct sample_message *message);
/* Adds the hits for which the kernel has skipped the program since the last call. */
void sample_hits_add_losses(struct sample_hits *hits, struct batch *batch);

/*
 * Estimates events in BPF programs from plain samples. A sample belongs to the innermost program on its
 * kernel stack, so a program is charged for the helpers that it calls, but not for what it tail-calls.
 */
#pragma once

#include "collect/count_rows.h"
#include "target/prog.h"

struct prog_sampler;

struct prog_samples {
	double sum, squares; /* of the periods */
	u64 count;
};

/* Starts sampling every event that can be. `rows` gives each CPU its place. */
MUST_CHECK struct error *prog_sampler_open(struct count_rows *rows, struct prog_sampler **out);
void prog_sampler_close(struct prog_sampler *sampler);

/* Hold a program for as long as it is added, so that no other code takes its addresses. */
void prog_sampler_add(struct prog_sampler *sampler, const struct prog *prog);
void prog_sampler_remove(struct prog_sampler *sampler, u32 prog_id);

/* The answers between these two are for the time since the last read. */
void prog_sampler_begin_read(struct prog_sampler *sampler);
void prog_sampler_end_read(struct prog_sampler *sampler);
struct prog_samples prog_sampler_get(const struct prog_sampler *sampler, u32 prog_id, size_t place,
				     size_t event);
/* How much of the event was sampled, what with multiplexing and lost samples. Negative if none could be. */
double prog_sampler_share(const struct prog_sampler *sampler, size_t event);
/* What one sample stands for, on average. */
double prog_sampler_period(const struct prog_sampler *sampler, size_t event);
/* Whether the event's samples come from an interrupt that the kernel can turn off. */
bool prog_sampler_needs_interrupts(const struct prog_sampler *sampler, size_t index);

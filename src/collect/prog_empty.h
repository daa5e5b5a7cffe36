/* An empty BPF program, and how to tell from runs of it what a way of measuring costs by itself. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

struct prog_empty {
	struct prog_empty_bpf *skeleton;
	struct bpf_program *program;
};

/* `name` is in bpf/prog_empty.bpf.c. `function` is the kernel's, for fentry and fexit. Always close it. */
MUST_CHECK struct error *prog_empty_open(struct prog_empty *empty, const char *name, const char *function);
void prog_empty_close(struct prog_empty *empty);

enum {
	PROG_BATCHES = 7,
	PROG_BATCH_RUNS = 200
};

/* Runs "tally_empty" PROG_BATCH_RUNS times. */
void prog_empty_run_batch(const struct prog_empty *empty);

/* For one run. */
struct prog_overhead {
	double mean, noise;
};

/* From each batch's sum, which it sorts. An interrupt or a cold cache spoils a batch, hence the median. */
struct prog_overhead prog_overhead_of(double sums[PROG_BATCHES], bool is_time);
/* What the kernel's statistics, which must be on, give as the time of "tally_empty". */
struct prog_overhead prog_overhead_of_statistics(const struct prog_empty *empty);
/* How many instructions a run of it takes, or 0 where the JIT code does not readily tell. */
u32 prog_empty_instructions(const struct prog_empty *empty);

/* The pair of probes on one BPF program. It takes one descriptor, and keeps the program loaded. */
#pragma once

#include <bpf/libbpf.h>

#include "model/prog_cost.h"
#include "target/prog.h"

#include "bpf/prog_maps.h"

struct prog_probe;

/* The loaded probes that each pair is a copy of. It outlives the pairs. */
struct prog_probe_model {
	const struct bpf_program *in, *out;
	int totals; /* the map that each pair replaces with its own */
	u32 cpus, totals_bytes, words;
};

MUST_CHECK struct error *prog_probe_attach(const struct prog_probe_model *model, const struct prog *prog,
					   struct prog_probe **out);
/* What it has counted can still be taken. */
void prog_probe_detach(struct prog_probe *probe);
void prog_probe_free(struct prog_probe *probe);

struct prog_sum {
	u64 runs;
	u64 measured; /* of those, how many `words` covers */
	u64 words[PROG_MAX_WORDS];
};

/* All the runs seen since it was attached. */
u64 prog_probe_runs(const struct prog_probe *probe);
bool prog_probe_has_news(const struct prog_probe *probe, int cpu);
/* Adds what is new on a CPU to `sum`, and unless it is NULL to `histogram`. */
void prog_probe_take(struct prog_probe *probe, int cpu, struct prog_sum *sum,
		     struct prog_histogram *histogram);
/* The runs since the last call that began inside the exit probe of another, and that it therefore missed. */
u64 prog_probe_take_missed(struct prog_probe *probe);

/* Measures BPF programs with an fentry and an fexit probe each, which read all the events. */
#pragma once

#include "collect/counter.h"
#include "collect/prog_empty.h"
#include "target/prog.h"

#include "bpf/prog_maps.h"

/* What all the probes of a run share. */
struct prog_probes;
/* The pair on one program. It takes one descriptor, and keeps the program loaded. */
struct prog_probe;

/* `states` is by event, and says which the machine cannot count. */
MUST_CHECK struct error *prog_probes_open(const struct counter_request *request,
					  const enum count_state *states, struct prog_probes **out);
void prog_probes_close(struct prog_probes *probes);
/* Measures the probes' own cost anew. */
void prog_probes_calibrate(struct prog_probes *probes);
/* Call once before the programs are read. */
void prog_probes_begin_read(struct prog_probes *probes);

/* How to turn one word of a sum into an event's count. */
struct prog_column {
	u32 word;
	struct prog_overhead overhead;
	double share; /* of the time for which the event had a counter */
};

/* False if probes cannot read the event. */
bool prog_probes_column(const struct prog_probes *probes, size_t event, struct prog_column *out);

MUST_CHECK struct error *prog_probe_attach(struct prog_probes *probes, const struct prog *prog,
					   struct prog_probe **out);
/* Whether nothing but the probes keeps the program, which `fd` names, loaded. */
bool prog_probe_is_last_holder(const struct prog_probe *probe, int fd);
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

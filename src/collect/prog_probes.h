/* Measures BPF programs with an fentry and an fexit probe each, which read all the events. */
#pragma once

#include "collect/counter.h"
#include "collect/prog_empty.h"
#include "collect/prog_probe.h"

/* What all the probes of a run share. */
struct prog_probes;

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

/* For prog_probe_attach(). */
const struct prog_probe_model *prog_probes_model(const struct prog_probes *probes);
/* Whether nothing but its pair of probes keeps the program that `fd` names loaded. */
bool prog_probes_hold_alone(const struct prog_probes *probes, int fd);

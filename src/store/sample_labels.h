/* The labels of a perf.data's samples that only some sort keys need, and that are made only for those. */
#pragma once

#include "records/batch.h"
#include "store/perfdata_header.h"

/* Set the first four members, and leave the rest zero. */
struct sample_labels {
	const struct perfdata_header *header;
	const strvec *keys; /* the sort keys by name */
	bool default_keys;  /* come before those */
	u64 time_quantum;

	VEC(struct label_plan) plans; /* by event */
	VEC(struct batch_label) labels;
	VEC(struct strbuf) texts;
};

/* Sets the sample's further labels, which hold until the next call. */
void sample_labels_add(struct sample_labels *labels, const struct record *record,
		       struct batch_sample *sample);
/* Tells the profile which labels are fields of which tracepoint. */
void sample_labels_describe(const struct sample_labels *labels, struct profile *profile);
void sample_labels_free(struct sample_labels *labels);

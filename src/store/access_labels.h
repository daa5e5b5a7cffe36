/* The labels (model/access.h) of a perf.data's samples of memory accesses. */
#pragma once

#include "records/batch.h"
#include "store/replay.h"

struct access_labels;

/* For these sort keys, or with NULL all that a recording of accesses has. `replay` is borrowed. */
struct access_labels *access_labels_new(const struct replay *replay, const strvec *keys);
void access_labels_free(struct access_labels *labels);

/* Takes the replay's side-band records. */
void access_labels_follow(struct access_labels *labels, const struct record *record);
/* Adds to the sample's further labels. They hold until the next call. */
void access_labels_add(struct access_labels *labels, const struct record *record,
		       struct batch_sample *sample);

/* Bounds the batches that wait to be named, for a run that must outlast a file or server that stalls. */
#pragma once

#include "records/batch.h"

/* For any thread. It outlives the batches that it has admitted. */
struct backlog {
	_Atomic size_t bytes;
	_Atomic size_t limit;
};

/* Counts the batch until it is freed. False if the backlog is full. */
bool backlog_admit(struct backlog *backlog, struct batch *batch);
/* Frees a batch that was not admitted. Its books go to `books`, and so do its samples, as lost. */
void backlog_shed(struct batch *batch, struct batch *books);

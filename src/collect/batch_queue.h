/* Passes batches from the thread that fills them to the one that names them. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "records/batch.h"

struct batch_queue {
	int ready_fd; /* readable while it holds any */
	pthread_mutex_t lock;
	batch_list batches;
};

/* batch_queue_close() accepts it after a failure. */
MUST_CHECK struct error *batch_queue_open(struct batch_queue *queue);
void batch_queue_put(struct batch_queue *queue, struct batch *batch);
batch_list batch_queue_take(struct batch_queue *queue);
void batch_queue_close(struct batch_queue *queue);

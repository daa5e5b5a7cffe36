#include "collect/batch_queue.h"

#include <sys/eventfd.h>

#include "base/locked.h"

struct error *batch_queue_open(struct batch_queue *queue)
{
	*queue = (struct batch_queue){ .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				       .lock = PTHREAD_MUTEX_INITIALIZER };
	return queue->ready_fd < 0 ? error_system(errno, "cannot make an eventfd") : NULL;
}

void batch_queue_put(struct batch_queue *queue, struct batch *batch)
{
	pthread_mutex_lock(&queue->lock);
	vec_push(&queue->batches, batch);
	pthread_mutex_unlock(&queue->lock);
	eventfd_write(queue->ready_fd, 1);
}

batch_list batch_queue_take(struct batch_queue *queue)
{
	eventfd_t wakeups;

	eventfd_read(queue->ready_fd, &wakeups);
	LOCKED(&queue->lock);
	return MOVE_LEAVING(queue->batches, (batch_list){ 0 });
}

void batch_queue_close(struct batch_queue *queue)
{
	batch_list_free(&queue->batches);
	close_fd(&queue->ready_fd);
}

#include "collect/stream_queue.h"

#include <sys/eventfd.h>

#include "base/locked.h"

/* Buffers are used again, since touching fresh memory costs more than copying the records does. */
enum {
	SPARE_BUFFERS = 16
};

struct error *stream_queue_open(struct stream_queue *queue)
{
	*queue = (struct stream_queue){ .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
					.lock = PTHREAD_MUTEX_INITIALIZER };
	return queue->ready_fd < 0 ? error_system(errno, "cannot make an eventfd") : NULL;
}

void stream_piece_free(struct stream_piece *piece)
{
	vec_for_each(file, &piece->files) {
		dso_release(file->dso);
		free(file->path);
	}
	vec_free(&piece->files);
	strbuf_free(&piece->records);
	strbuf_free(&piece->trace);
}

void stream_queue_close(struct stream_queue *queue)
{
	vec_for_each(piece, &queue->pieces)
		stream_piece_free(piece);
	vec_for_each(buffer, &queue->spare)
		strbuf_free(buffer);
	vec_free(&queue->pieces);
	vec_free(&queue->spare);
	close_fd(&queue->ready_fd);
}

void stream_queue_put(struct stream_queue *queue, struct stream_piece *piece)
{
	__atomic_add_fetch(&queue->backlog, piece->records.capacity + piece->trace.capacity,
			   __ATOMIC_RELAXED);
	pthread_mutex_lock(&queue->lock);
	vec_push(&queue->pieces, *piece);
	*piece = (struct stream_piece){ 0 };
	if (queue->spare.count)
		piece->records = queue->spare.items[--queue->spare.count];
	pthread_mutex_unlock(&queue->lock);
	eventfd_write(queue->ready_fd, 1);
}

size_t stream_queue_backlog(const struct stream_queue *queue)
{
	return __atomic_load_n(&queue->backlog, __ATOMIC_RELAXED);
}

stream_pieces stream_queue_take(struct stream_queue *queue)
{
	eventfd_t wakeups;

	eventfd_read(queue->ready_fd, &wakeups);
	LOCKED(&queue->lock);
	return MOVE_LEAVING(queue->pieces, (stream_pieces){ 0 });
}

void stream_queue_release(struct stream_queue *queue, struct stream_piece *piece)
{
	__atomic_sub_fetch(&queue->backlog, piece->records.capacity + piece->trace.capacity,
			   __ATOMIC_RELAXED);
	strbuf_truncate(&piece->records, 0);
	pthread_mutex_lock(&queue->lock);
	if (queue->spare.count < SPARE_BUFFERS)
		vec_push(&queue->spare, MOVE_LEAVING(piece->records, (struct strbuf){ 0 }));
	pthread_mutex_unlock(&queue->lock);
	stream_piece_free(piece);
}

void stream_queue_ask_cut(struct stream_queue *queue, enum stream_cut cut)
{
	__atomic_or_fetch(&queue->cuts_asked, cut, __ATOMIC_RELAXED);
}

int stream_queue_take_cuts(struct stream_queue *queue)
{
	return __atomic_exchange_n(&queue->cuts_asked, 0, __ATOMIC_RELAXED);
}

#include "collect/ring_thread.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

/* On a busy machine the rings must be read before they fill. Only root may ask for this. */
enum {
	NICENESS = -10
};

static struct error *on_pause(void *context)
{
	struct ring_thread *thread = context;

	loop_stop(thread->loop);
	return NULL;
}

struct error *ring_thread_open(struct ring_thread *thread, struct loop *loop)
{
	*thread = (struct ring_thread){ .loop = loop,
					.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
					.pause_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
					.lock = PTHREAD_MUTEX_INITIALIZER };
	if (thread->ready_fd < 0 || thread->pause_fd < 0)
		return error_system(errno, "cannot make an eventfd");
	loop_watch(loop, thread->pause_fd, on_pause, thread);
	return NULL;
}

static void *run_loop(void *context)
{
	struct ring_thread *thread = context;

	pthread_setname_np(pthread_self(), "tally-rings");
	setpriority(PRIO_PROCESS, gettid(), MIN(NICENESS, getpriority(PRIO_PROCESS, gettid())));
	struct error *err = loop_run(thread->loop);

	if (err) {
		pthread_mutex_lock(&thread->lock);
		error_free(MOVE_LEAVING(thread->failure, err));
		pthread_mutex_unlock(&thread->lock);
		eventfd_write(thread->ready_fd, 1);
	}
	return NULL;
}

struct error *ring_thread_resume(struct ring_thread *thread)
{
	int code = pthread_create(&thread->thread, NULL, run_loop, thread);

	thread->running = code == 0;
	return code ? error_system(code, "cannot start the thread that reads the rings") : NULL;
}

void ring_thread_pause(struct ring_thread *thread)
{
	eventfd_t asked;

	if (!MOVE_LEAVING(thread->running, false))
		return;
	eventfd_write(thread->pause_fd, 1);
	pthread_join(thread->thread, NULL);
	eventfd_read(thread->pause_fd, &asked);
}

void ring_thread_put(struct ring_thread *thread, struct batch *batch)
{
	pthread_mutex_lock(&thread->lock);
	vec_push(&thread->ready, batch);
	pthread_mutex_unlock(&thread->lock);
	eventfd_write(thread->ready_fd, 1);
}

struct error *ring_thread_take(struct ring_thread *thread, batch_list *out)
{
	eventfd_t wakeups;

	eventfd_read(thread->ready_fd, &wakeups);
	pthread_mutex_lock(&thread->lock);
	*out = MOVE_LEAVING(thread->ready, (batch_list){ 0 });
	struct error *failure = MOVE(thread->failure);

	pthread_mutex_unlock(&thread->lock);
	return failure;
}

void ring_thread_close(struct ring_thread *thread)
{
	ring_thread_pause(thread);
	loop_forget(thread->loop, on_pause, thread);
	batch_list_free(&thread->ready);
	error_free(thread->failure);
	close_fd(&thread->ready_fd);
	close_fd(&thread->pause_fd);
}

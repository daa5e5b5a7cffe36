#include "base/loop_thread.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

static struct error *on_pause(void *context)
{
	struct loop_thread *thread = context;

	loop_stop(thread->loop);
	return NULL;
}

struct error *loop_thread_open(struct loop_thread *thread)
{
	thread->open = true;
	sem_init(&thread->resumed, 0, 0);
	sem_init(&thread->paused, 0, 0);
	thread->failed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	thread->pause_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (thread->failed_fd < 0 || thread->pause_fd < 0)
		return error_system(errno, "cannot make an eventfd");
	loop_watch(thread->loop, thread->pause_fd, on_pause, thread);
	return NULL;
}

/* The thread outlasts its pauses: in a fork storm there may be no task to be had for another. */
static void *run_loop(void *context)
{
	struct loop_thread *thread = context;

	pthread_setname_np(pthread_self(), thread->name);
	if (thread->niceness < MIN(0, getpriority(PRIO_PROCESS, gettid())))
		setpriority(PRIO_PROCESS, gettid(), thread->niceness);
	while (TEMP_FAILURE_RETRY(sem_wait(&thread->resumed)) == 0 && thread->open) {
		thread->failure = loop_run(thread->loop);
		if (thread->failure)
			eventfd_write(thread->failed_fd, 1);
		sem_post(&thread->paused);
	}
	return NULL;
}

struct error *loop_thread_resume(struct loop_thread *thread)
{
	int code = thread->has_thread ? 0 : pthread_create(&thread->thread, NULL, run_loop, thread);

	if (code)
		return error_remedy(
			error_system(code, "cannot start the thread %s", thread->name),
			"Raise the limit on tasks (`ulimit -u`, or the cgroup's pids.max) or on memory.");
	thread->has_thread = thread->running = true;
	sem_post(&thread->resumed);
	return NULL;
}

struct error *loop_thread_pause(struct loop_thread *thread)
{
	eventfd_t asked;

	if (!MOVE_LEAVING(thread->running, false))
		return NULL;
	eventfd_write(thread->pause_fd, 1);
	TEMP_FAILURE_RETRY(sem_wait(&thread->paused));
	eventfd_read(thread->pause_fd, &asked);
	return MOVE(thread->failure);
}

void loop_thread_close(struct loop_thread *thread)
{
	if (!thread->open)
		return;
	error_free(loop_thread_pause(thread));
	thread->open = false;
	sem_post(&thread->resumed);
	if (MOVE_LEAVING(thread->has_thread, false))
		pthread_join(thread->thread, NULL);
	loop_forget(thread->loop, on_pause, thread);
	close_fd(&thread->failed_fd);
	close_fd(&thread->pause_fd);
}

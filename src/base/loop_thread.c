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
	thread->failed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	thread->pause_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (thread->failed_fd < 0 || thread->pause_fd < 0)
		return error_system(errno, "cannot make an eventfd");
	loop_watch(thread->loop, thread->pause_fd, on_pause, thread);
	return NULL;
}

static void *run_loop(void *context)
{
	struct loop_thread *thread = context;

	pthread_setname_np(pthread_self(), thread->name);
	if (thread->niceness < MIN(0, getpriority(PRIO_PROCESS, gettid())))
		setpriority(PRIO_PROCESS, gettid(), thread->niceness);
	thread->failure = loop_run(thread->loop);
	if (thread->failure)
		eventfd_write(thread->failed_fd, 1);
	return NULL;
}

struct error *loop_thread_resume(struct loop_thread *thread)
{
	int code = pthread_create(&thread->thread, NULL, run_loop, thread);

	thread->running = code == 0;
	return error_remedy(code ? error_system(code, "cannot start the thread %s", thread->name) : NULL,
			    "Raise the limit on tasks (`ulimit -u`, or the cgroup's pids.max) or on memory.");
}

struct error *loop_thread_pause(struct loop_thread *thread)
{
	eventfd_t asked;

	if (!MOVE_LEAVING(thread->running, false))
		return NULL;
	eventfd_write(thread->pause_fd, 1);
	pthread_join(thread->thread, NULL);
	eventfd_read(thread->pause_fd, &asked);
	return MOVE(thread->failure);
}

void loop_thread_close(struct loop_thread *thread)
{
	if (!MOVE_LEAVING(thread->open, false))
		return;
	error_free(loop_thread_pause(thread));
	loop_forget(thread->loop, on_pause, thread);
	close_fd(&thread->failed_fd);
	close_fd(&thread->pause_fd);
}

#include "sym/growth.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include "base/locked.h"
#include "base/thread.h"
#include "sym/times.h"

/* The pause after each look, which bounds the cost of a file that is written all the time. */
#define RESOLUTION (20 * NS_PER_MS)
/* More may be written between the write that wakes us and our look. */
#define WAKE_DELAY (5 * NS_PER_MS)

enum {
	MARK_LIMIT = 4096
};

struct growth {
	struct growth_watcher *watcher;
	int fd;
	int watch; /* inotify's, shared by all that watch one inode */
	u64 size, looked_at;
	growth_marks marks;
};

/* With the lock held. If the write has just woken us, its time is known better than "since the last look". */
static void look(struct growth *growth, bool was_woken)
{
	u64 now = clock_now(), time = growth->looked_at;
	growth_marks *marks = &growth->marks;
	struct stat status;

	if (fstat(growth->fd, &status))
		return;
	s64 written = MIN((s64)now, time_from_wall_time(status.st_mtim));

	if (was_woken && written > (s64)(time + WAKE_DELAY))
		time = written - WAKE_DELAY;
	if (marks->count == MARK_LIMIT)
		vec_remove_first(marks);
	if ((u64)status.st_size < growth->size)
		marks->count = 0; /* it was written anew */
	else if ((u64)status.st_size > growth->size && growth->looked_at)
		vec_push(marks, (struct growth_mark){ .offset = growth->size, .time = time });
	growth->size = status.st_size;
	growth->looked_at = now;
}

static void look_at_changed(struct growth_watcher *watcher, bool was_idle)
{
	struct inotify_event events[256];
	ssize_t got = read(watcher->events_fd, events, sizeof(events));

	LOCKED(&watcher->lock);
	for (ssize_t i = 0; i < got / (ssize_t)sizeof(*events); i++)
		vec_for_each(growth, &watcher->files)
			if ((*growth)->watch == events[i].wd)
				look(*growth, was_idle);
}

static void *watch_files(void *context)
{
	struct growth_watcher *watcher = context;
	struct pollfd both[] = { { .fd = watcher->stop_fd, .events = POLLIN },
				 { .fd = watcher->events_fd, .events = POLLIN } };

	do {
		bool was_idle = !poll(both, 2, 0);

		poll(both, 2, -1);
		look_at_changed(watcher, was_idle);
	} while (poll(both, 1, RESOLUTION / NS_PER_MS) <= 0);
	return NULL;
}

/* Where inotify is refused, files are looked at only when their history is asked for. */
static void start(struct growth_watcher *watcher)
{
	watcher->events_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	watcher->stop_fd = eventfd(0, EFD_CLOEXEC);
	watcher->is_running = watcher->events_fd >= 0 && watcher->stop_fd >= 0 &&
			      thread_start(&watcher->thread, watch_files, watcher);
	if (!watcher->is_running) {
		close_fd(&watcher->events_fd);
		close_fd(&watcher->stop_fd);
	}
}

struct growth *growth_watch(struct growth_watcher *watcher, int fd)
{
	AUTO_FREE char *path = mem_format("/proc/self/fd/%d", fd);
	struct growth *growth = NEW(struct growth);

	LOCKED(&watcher->lock);
	if (!watcher->is_running)
		start(watcher);
	*growth = (struct growth){ .watcher = watcher,
				   .fd = fd,
				   .watch = inotify_add_watch(watcher->events_fd, path, IN_MODIFY) };
	look(growth, false);
	vec_push(&watcher->files, growth);
	return growth;
}

growth_marks growth_history(struct growth *growth)
{
	growth_marks copy = { 0 };

	LOCKED(&growth->watcher->lock);
	look(growth, false);
	vec_for_each(mark, &growth->marks)
		vec_push(&copy, *mark);
	return copy;
}

void growth_forget(struct growth *growth)
{
	if (!growth)
		return;
	struct growth_watcher *watcher = growth->watcher;
	bool is_shared = false;

	pthread_mutex_lock(&watcher->lock);
	vec_remove_value(&watcher->files, growth);
	vec_for_each(other, &watcher->files)
		is_shared |= (*other)->watch == growth->watch;
	if (!is_shared)
		inotify_rm_watch(watcher->events_fd, growth->watch);
	pthread_mutex_unlock(&watcher->lock);
	vec_free(&growth->marks);
	free(growth);
}

void growth_watcher_free(struct growth_watcher *watcher)
{
	if (watcher->is_running) {
		eventfd_write(watcher->stop_fd, 1);
		pthread_join(watcher->thread, NULL);
		close(watcher->events_fd);
		close(watcher->stop_fd);
	}
	vec_free(&watcher->files);
	pthread_mutex_destroy(&watcher->lock);
}

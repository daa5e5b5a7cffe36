#include "base/loop.h"

#include <poll.h>

#include "base/clock.h"

void loop_watch(struct loop *loop, int fd, loop_handler *handler, void *context)
{
	vec_push(&loop->sources, (struct loop_source){ .fd = fd, .handler = handler, .context = context });
}

void loop_timer(struct loop *loop, u64 delay, u64 period, loop_handler *handler, void *context)
{
	vec_push(&loop->sources, (struct loop_source){ -1, clock_now() + delay, period, handler, context });
}

/* Only marks them, since dispatch() may be walking the list. */
void loop_forget(struct loop *loop, loop_handler *handler, const void *context)
{
	vec_for_each(source, &loop->sources)
		if (source->handler == handler && source->context == context)
			source->handler = NULL;
}

static void drop_forgotten(struct loop *loop)
{
	size_t kept = 0;

	vec_for_each(source, &loop->sources)
		if (source->handler)
			loop->sources.items[kept++] = *source;
	loop->sources.count = kept;
}

static struct error *wait_for_sources(const struct loop *loop, struct pollfd *polled)
{
	u64 deadline = UINT64_MAX, now = clock_now();

	for (size_t i = 0; i < loop->sources.count; i++) {
		const struct loop_source *source = &loop->sources.items[i];

		polled[i] = (struct pollfd){ .fd = source->fd, .events = POLLIN };
		if (source->fd < 0)
			deadline = MIN(deadline, source->deadline);
	}
	struct timespec timeout = clock_timespec(deadline - MIN(deadline, now));

	if (ppoll(polled, loop->sources.count, deadline == UINT64_MAX ? NULL : &timeout, NULL) < 0 &&
	    errno != EINTR)
		return error_system(errno, "cannot wait for events");
	return NULL;
}

static struct error *dispatch(struct loop *loop, const struct pollfd *polled, size_t count)
{
	u64 now = clock_now();

	for (size_t i = 0; i < count && !loop->stopped; i++) {
		struct loop_source *source = &loop->sources.items[i];
		loop_handler *handler = source->handler;

		if (!handler || (source->fd < 0 ? now < source->deadline : !polled[i].revents))
			continue;
		if (source->period)
			source->deadline += ((now - source->deadline) / source->period + 1) * source->period;
		else if (source->fd < 0)
			source->handler = NULL;
		TRY(handler(source->context));
	}
	return NULL;
}

struct error *loop_run(struct loop *loop)
{
	for (loop->stopped = false; !loop->stopped;) {
		drop_forgotten(loop);
		size_t count = loop->sources.count;
		AUTO_FREE struct pollfd *polled = NEW_ARRAY(struct pollfd, count);

		TRY(wait_for_sources(loop, polled));
		TRY(dispatch(loop, polled, count));
	}
	return NULL;
}

void loop_stop(struct loop *loop)
{
	loop->stopped = true;
}

void loop_free(struct loop *loop)
{
	vec_free(&loop->sources);
}

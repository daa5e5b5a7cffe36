/*
 * Whoever opens, cuts or closes a window only queues a mark, with the batches from before that moment. The
 * naming thread works the marks off in order, so windows end on time however far behind it is.
 */
#include "live/watch_samples.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/locked.h"
#include "base/log.h"
#include "base/loop_thread.h"
#include "collect/sampling.h"
#include "live/record_facts.h"
#include "live/watch_names.h"
#include "records/backlog.h"

/* Naming costs a pass over each file's symbols, however few the samples. So between marks, they wait. */
#define LONGEST_WAIT (20 * NS_PER_SECOND)

enum {
	WAITING_BYTES = 4 << 20,
	LEAST_BACKLOG_BYTES = 16 << 20,
	BACKLOG_BYTES_A_HERTZ = 16 << 10, /* some seconds of deep stacks that all differ */
};

struct moment {
	u64 wall, monotonic;
	u64 lost_side_band;
};

struct watch_window {
	struct watch_samples *samples;
	int ready_fd;
	profile_list ready; /* under the lock */

	/* The naming thread's. */
	struct profile *filling;
	struct moment since;
};

struct mark {
	batch_list batches;
	struct watch_window *window; /* or NULL */
	bool closes;		     /* else its profile ends, if it has one, and another starts */
	struct moment moment;
};

typedef VEC(struct mark) mark_list;

struct watch_samples {
	struct event_list default_events;
	struct sampler_request request;
	struct dsos *dsos;
	struct backlog backlog;

	pthread_mutex_t lock; /* never held while naming */
	struct sampling *sampling;
	bool started;
	struct error *failure;
	struct moment failed_at;
	mark_list marks;
	int marks_fd;
	struct profile_event totals;

	struct loop loop;
	struct loop_thread naming;
	struct watch_names names;
	u64 named_until;
	bool advises;
	strvec advised;
};

/* Under the lock. Time stands still from a failure on, so that no profile claims what was not sampled. */
static struct moment present(const struct watch_samples *samples)
{
	return samples->failure
		       ? samples->failed_at
		       : (struct moment){ .wall = clock_read(CLOCK_REALTIME), .monotonic = clock_now() };
}

/* Under the lock. */
static void fail(struct watch_samples *samples, struct error *err)
{
	if (err && !samples->failure) {
		log_note("sampling has stopped: %s", err->message);
		samples->failed_at = present(samples);
	}
	samples->failure = error_first(samples->failure, err);
}

static void add_mark(struct watch_samples *samples, struct watch_window *window, bool closes)
{
	LOCKED(&samples->lock);
	struct mark mark = { .window = window, .closes = closes, .moment = present(samples) };

	if (window && !closes && samples->started && !samples->failure)
		fail(samples, sampling_flush(samples->sampling));
	mark.batches = sampling_take(samples->sampling);
	mark.moment.lost_side_band = sampling_lost_side_band(samples->sampling);
	vec_push(&samples->marks, mark);
	if (window)
		eventfd_write(samples->marks_fd, 1);
}

static void deliver(struct watch_window *window, struct moment end)
{
	struct profile *profile = window->filling;

	profile->start_time = window->since.wall;
	profile->duration = end.monotonic - window->since.monotonic;
	record_facts_add_lost_side_band(profile, end.lost_side_band - window->since.lost_side_band);
	profile_shrink(profile);

	LOCKED(&window->samples->lock);

	vec_push(&window->ready, profile);
	eventfd_write(window->ready_fd, 1);
}

static void cut(struct watch_names *names, struct watch_window *window, struct moment moment)
{
	watch_names_hand_out(names);
	vec_remove_value(&names->windows, window->filling);
	if (window->filling)
		deliver(window, moment);
	window->filling = watch_names_new_profile(names);
	window->since = moment;
	vec_push(&names->windows, window->filling);
}

static void free_window(struct watch_names *names, struct watch_window *window)
{
	vec_remove_value(&names->windows, window->filling);
	profile_free(window->filling);
	vec_for_each(profile, &window->ready)
		profile_free(*profile);
	vec_free(&window->ready);
	close_fd(&window->ready_fd);
	free(window);
}

static mark_list take_marks(struct watch_samples *samples)
{
	LOCKED(&samples->lock);
	eventfd_t wakeups;

	eventfd_read(samples->marks_fd, &wakeups);
	return MOVE_LEAVING(samples->marks, (mark_list){ 0 });
}

static void publish_totals(struct watch_samples *samples)
{
	LOCKED(&samples->lock);

	samples->totals = watch_names_totals(&samples->names);
}

static void give_new_advice(struct watch_samples *samples)
{
	vec_for_each(advice, builder_advice(samples->names.builder)) {
		if (strvec_has(&samples->advised, *advice))
			continue;
		log_note("%s", *advice);
		vec_push(&samples->advised, mem_string(*advice));
	}
}

static struct error *on_marks(void *context)
{
	struct watch_samples *samples = context;
	AUTO_VEC mark_list marks = take_marks(samples);

	vec_for_each(mark, &marks) {
		watch_names_add(&samples->names, &mark->batches);
		vec_free(&mark->batches);
		publish_totals(samples);
		if (mark->closes)
			free_window(&samples->names, mark->window);
		else if (mark->window)
			cut(&samples->names, mark->window, mark->moment);
		samples->named_until = mark->moment.monotonic;
	}
	if (samples->advises)
		give_new_advice(samples);
	return NULL;
}

static struct error *on_naming_timer(void *context)
{
	struct watch_samples *samples = context;

	if (samples->backlog.bytes < WAITING_BYTES && clock_now() - samples->named_until < LONGEST_WAIT)
		return NULL;
	add_mark(samples, NULL, false);
	TRY(on_marks(samples));
	/* The builder holds batches back while naming JIT code is costly. */
	if (samples->backlog.bytes > samples->backlog.limit / 2)
		watch_names_hand_out(&samples->names);
	return NULL;
}

static struct error *on_breakdown(void *context)
{
	struct watch_samples *samples = context;
	LOCKED(&samples->lock);

	loop_forget(&samples->loop, on_breakdown, samples);
	fail(samples, sampling_stop(samples->sampling));
	return NULL;
}

static struct error *start_naming(struct watch_samples *samples, char **argv)
{
	struct profile *blank = sampling_new_profile(samples->sampling);

	record_facts_add(blank, argv, engine_names[sampling_engine(samples->sampling)]);
	watch_names_open(&samples->names, blank, samples->dsos);
	samples->backlog.limit = LEAST_BACKLOG_BYTES + samples->names.rate * BACKLOG_BYTES_A_HERTZ;
	loop_watch(&samples->loop, samples->marks_fd, on_marks, samples);
	loop_watch(&samples->loop, sampling_failed_fd(samples->sampling), on_breakdown, samples);
	loop_timer(&samples->loop, NS_PER_SECOND, NS_PER_SECOND, on_naming_timer, samples);
	TRY(loop_thread_open(&samples->naming));
	return loop_thread_resume(&samples->naming);
}

struct error *watch_samples_open(const struct watch_plan *plan, const struct run *run,
				 struct watch_samples **out)
{
	AUTO(watch_samples_close) struct watch_samples *samples = NEW(struct watch_samples);

	*samples = (struct watch_samples){
		.request = { .events = plan->events[WATCH_SAMPLES] ?: &samples->default_events,
			     .target = run->target,
			     .options = plan->sampling,
			     .starts_on_exec = run_starts_on_exec(run),
			     .backlog = &samples->backlog },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.marks_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.naming = { .loop = &samples->loop, .name = "tally-names" },
		.advises = plan->advises,
	};
	if (samples->marks_fd < 0)
		return error_system(errno, "cannot make an eventfd");
	TRY(sampling_settle_events(samples->request.events, &samples->request.options));
	samples->dsos = sampling_new_dsos(plan->fill_cache);
	TRY(sampling_open(&samples->request, plan->engine, samples->dsos, &samples->sampling));
	TRY(start_naming(samples, plan->argv));
	*out = MOVE(samples);
	return NULL;
}

void watch_samples_start(struct watch_samples *samples)
{
	size_t events = samples->request.events->events.count;
	AUTO_FREE bool *enabled = memset(NEW_ARRAY(bool, events), true, events);
	LOCKED(&samples->lock);

	if (!samples->failure)
		fail(samples, sampling_start(samples->sampling, enabled));
	samples->started = true;
}

void watch_samples_close(struct watch_samples *samples)
{
	if (!samples)
		return;
	loop_thread_close(&samples->naming);
	vec_for_each(mark, &samples->marks) {
		batch_list_free(&mark->batches);
		if (mark->closes)
			free_window(&samples->names, mark->window);
	}
	vec_free(&samples->marks);
	loop_free(&samples->loop);
	strvec_free(&samples->advised);
	watch_names_close(&samples->names);
	sampling_close(samples->sampling);
	dsos_free(samples->dsos);
	close_fd(&samples->marks_fd);
	error_free(samples->failure);
	event_list_free(&samples->default_events);
	free(samples);
}

const struct error *watch_samples_failure(struct watch_samples *samples)
{
	LOCKED(&samples->lock);

	return samples->failure;
}

const struct event_list *watch_samples_events(const struct watch_samples *samples)
{
	return samples->request.events;
}

void watch_samples_count(struct watch_samples *samples, struct watch_cost *cost)
{
	LOCKED(&samples->lock);

	cost->samples = samples->totals.samples;
	cost->unfinished_samples = samples->totals.unfinished;
	memcpy(cost->lost_samples, samples->totals.lost, sizeof(cost->lost_samples));
	cost->lost_side_band = sampling_lost_side_band(samples->sampling);
}

struct watch_window *watch_samples_open_window(struct watch_samples *samples)
{
	int ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);

	if (ready_fd < 0)
		return NULL;
	struct watch_window *window = NEW(struct watch_window);

	*window = (struct watch_window){ .samples = samples, .ready_fd = ready_fd };
	add_mark(samples, window, false);
	return window;
}

void watch_window_cut(struct watch_window *window)
{
	add_mark(window->samples, window, false);
}

int watch_window_fd(const struct watch_window *window)
{
	return window->ready_fd;
}

struct profile *watch_window_take(struct watch_window *window)
{
	for (eventfd_t one; eventfd_read(window->ready_fd, &one);)
		poll(&(struct pollfd){ .fd = window->ready_fd, .events = POLLIN }, 1, -1);

	LOCKED(&window->samples->lock);
	struct profile *oldest = window->ready.items[0];

	vec_remove_value(&window->ready, oldest);
	return oldest;
}

void watch_window_close(struct watch_window *window)
{
	if (window)
		add_mark(window->samples, window, true);
}

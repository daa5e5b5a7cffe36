/* The futex benchmarks that time the waking or moving of blocked threads: wake, wake-parallel and requeue. */
#include <limits.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/moments.h"
#include "bench/futex.h"

enum {
	DEFAULT_ROUNDS = 10,
	POLL_US = 1000,
	REST_US = 50000,
};

struct sleepers {
	const struct bench_settings *settings;
	int count;
	u32 word, target; /* they wait on the first, and are requeued to the second */
	struct crew crew;
	int waiting;	   /* how many are about to block, or have */
	struct moments ms; /* over the rounds, or over their wakers */
};

struct waker {
	struct sleepers *sleepers;
	pthread_barrier_t *together;
	int share;
	u64 elapsed_ns;
};

static int sleep_on_futex(void *argument)
{
	struct sleepers *sleepers = argument;
	bool inherit = sleepers->settings->priority_inheritance;

	__atomic_add_fetch(&sleepers->waiting, 1, __ATOMIC_SEQ_CST);
	while (futex_call(sleepers->settings, &sleepers->word, inherit ? FUTEX_WAIT_REQUEUE_PI : FUTEX_WAIT,
			  0, 0, &sleepers->target))
		if (errno != EINTR && errno != EAGAIN)
			return errno;
	return inherit && futex_call(sleepers->settings, &sleepers->target, FUTEX_UNLOCK_PI, 0, 0, NULL)
		       ? errno
		       : 0;
}

static bool others_are_asleep(void)
{
	AUTO_STRVEC strvec threads = { 0 };
	size_t awake = 0;

	file_list(&threads, "/proc/self/task");
	vec_for_each(tid, &threads) {
		AUTO_FREE char *status = file_read("/proc/self/task/%s/stat", *tid);

		awake += status && strstr(status, ") R ");
	}
	return awake <= 1;
}

/*
 * Returns once all are blocked, which perf leaves to a fixed sleep of 100 ms or more. A rest follows all the
 * same: with the threads still in the CPU's caches, requeueing them takes a quarter less than perf finds.
 */
static struct error *put_to_sleep(struct sleepers *sleepers)
{
	sleepers->crew = (struct crew){ .pinned = true };
	sleepers->waiting = 0;
	for (int i = 0; i < sleepers->count; i++) {
		struct error *err = crew_add(&sleepers->crew, sleep_on_futex, sleepers);

		if (err)
			return error_first(err, crew_finish(&sleepers->crew));
	}
	crew_release(&sleepers->crew);
	do
		usleep(POLL_US);
	while (__atomic_load_n(&sleepers->waiting, __ATOMIC_SEQ_CST) < sleepers->count ||
	       !others_are_asleep());
	usleep(REST_US);
	return NULL;
}

/* Calls `operation` until it has dealt with `count` threads. Returns how many calls that took, or -1. */
static int repeat_call(struct sleepers *sleepers, u32 *word, int operation, int to_wake, int to_requeue,
		       int count)
{
	int calls = 0;

	for (long done = 0; done < count; calls++) {
		long result = futex_call(sleepers->settings, word, operation, to_wake, to_requeue,
					 &sleepers->target);

		if (result < 0 && errno != EAGAIN)
			return -1;
		done += MAX(result, 0);
	}
	return calls;
}

static double ms_since(u64 start)
{
	return (double)(clock_now() - start) / NS_PER_MS;
}

/* Runs the rounds. `round` wakes all the sleepers, and says how that went in `line`. */
static struct error *run_rounds(struct sleepers *sleepers,
				struct error *(*round)(struct sleepers *, struct strbuf *line))
{
	for (int number = 1; number <= (sleepers->settings->repeat ?: DEFAULT_ROUNDS); number++) {
		AUTO_STRBUF struct strbuf line = { 0 };

		TRY(put_to_sleep(sleepers));
		/* After a failure the sleepers cannot be woken, and end with the process. */
		TRY(round(sleepers, &line));
		TRY(crew_finish(&sleepers->crew));
		if (!sleepers->settings->silent)
			printf("[Run %d]: %s\n", number, strbuf_text(&line));
	}
	return NULL;
}

static void print_mean(const char *verb, const struct sleepers *sleepers)
{
	printf("%s %d of %d threads in %.4f ms (+-%.2f%%)\n", verb, sleepers->count, sleepers->count,
	       sleepers->ms.mean, 100 * moments_spread(&sleepers->ms));
}

static struct error *wake_round(struct sleepers *sleepers, struct strbuf *line)
{
	u64 start = clock_now();

	if (repeat_call(sleepers, &sleepers->word, FUTEX_WAKE, sleepers->settings->at_once ?: 1, 0,
			sleepers->count) < 0)
		return error_system(errno, "cannot wake the threads");
	double ms = ms_since(start);

	moments_add(&sleepers->ms, ms);
	strbuf_format(line, "Wokeup %d of %d threads in %.4f ms", sleepers->count, sleepers->count, ms);
	return NULL;
}

struct error *bench_futex_wake(const struct bench_settings *settings)
{
	struct sleepers sleepers = { .settings = settings, .count = futex_threads(settings) };

	printf("Run summary [PID %d]: blocking on %d threads (at [%s] futex %p), waking up %d at a time.\n\n",
	       getpid(), sleepers.count, futex_kind(settings), (void *)&sleepers.word,
	       settings->at_once ?: 1);
	TRY(run_rounds(&sleepers, wake_round));
	print_mean("Wokeup", &sleepers);
	return NULL;
}

static int waker_count(const struct sleepers *sleepers)
{
	return MIN(sleepers->settings->wakers ?: sleepers->count, sleepers->count);
}

static int wake_share(void *argument)
{
	struct waker *waker = argument;

	pthread_barrier_wait(waker->together);
	u64 start = clock_now();
	long woken = futex_call(waker->sleepers->settings, &waker->sleepers->word, FUTEX_WAKE, waker->share,
				0, NULL);

	waker->elapsed_ns = clock_now() - start;
	return woken == waker->share ? 0 : woken < 0 ? errno : ESRCH;
}

static void describe_latency(const struct sleepers *sleepers, const struct moments *ms, struct strbuf *line)
{
	strbuf_format(line, "Avg per-thread latency (waking %d/%d threads) in %.4f ms (+-%.2f%%)",
		      sleepers->count / waker_count(sleepers), sleepers->count, ms->mean,
		      100 * moments_spread(ms));
}

static struct error *parallel_round(struct sleepers *sleepers, struct strbuf *line)
{
	int count = waker_count(sleepers);
	AUTO_FREE struct waker *wakers = NEW_ARRAY(struct waker, count);
	struct moments round = { 0 };
	struct crew crew = { 0 };
	pthread_barrier_t together;
	struct error *err = NULL;

	pthread_barrier_init(&together, NULL, count);
	for (int i = 0; i < count && !err; i++) {
		wakers[i] = (struct waker){ sleepers, &together, sleepers->count / count, 0 };
		err = crew_add(&crew, wake_share, &wakers[i]);
	}
	if (!err)
		crew_release(&crew);
	err = error_first(err, crew_finish(&crew));
	pthread_barrier_destroy(&together);
	for (int i = 0; i < count; i++) {
		moments_add(&round, (double)wakers[i].elapsed_ns / NS_PER_MS);
		moments_add(&sleepers->ms, (double)wakers[i].elapsed_ns / NS_PER_MS);
	}
	describe_latency(sleepers, &round, line);
	return err;
}

struct error *bench_futex_wake_parallel(const struct bench_settings *settings)
{
	struct sleepers sleepers = { .settings = settings, .count = futex_threads(settings) };
	AUTO_STRBUF struct strbuf line = { 0 };
	int wakers = waker_count(&sleepers);

	if (sleepers.count % wakers)
		return error_new(EINVAL,
				 "%d threads cannot be shared evenly among %d wakers; change -t or -w",
				 sleepers.count, wakers);
	printf("Run summary [PID %d]: blocking on %d threads (at [%s] futex %p), %d threads waking up %d at "
	       "a time.\n\n",
	       getpid(), sleepers.count, futex_kind(settings), (void *)&sleepers.word, wakers,
	       sleepers.count / wakers);
	TRY(run_rounds(&sleepers, parallel_round));
	describe_latency(&sleepers, &sleepers.ms, &line);
	puts(strbuf_text(&line));
	return NULL;
}

static int requeued_at_once(const struct sleepers *sleepers)
{
	return sleepers->settings->broadcast ? sleepers->count
					     : MIN(sleepers->settings->at_once ?: 1, sleepers->count);
}

/* With priority inheritance the kernel wakes one thread a call, which takes the lock and so passes it on. */
static struct error *requeue_round(struct sleepers *sleepers, struct strbuf *line)
{
	bool inherit = sleepers->settings->priority_inheritance;
	int count = sleepers->count;
	u64 start = clock_now();
	int calls = repeat_call(sleepers, &sleepers->word, inherit ? FUTEX_CMP_REQUEUE_PI : FUTEX_CMP_REQUEUE,
				inherit, requeued_at_once(sleepers), count);
	double ms = ms_since(start);

	if (calls < 0 ||
	    (!inherit && repeat_call(sleepers, &sleepers->target, FUTEX_WAKE, INT_MAX, 0, count) < 0))
		return error_system(errno, "cannot requeue the threads");
	moments_add(&sleepers->ms, ms);
	if (inherit)
		strbuf_format(line, "Awoke and Requeued (%d+%d) of %d threads in %.4f ms", calls,
			      count - calls, count, ms);
	else
		strbuf_format(line, "Requeued %d of %d threads in %.4f ms", count, count, ms);
	return NULL;
}

struct error *bench_futex_requeue(const struct bench_settings *settings)
{
	struct sleepers sleepers = { .settings = settings, .count = futex_threads(settings) };

	printf("Run summary [PID %d]: Requeuing %d threads (from [%s] %p to %s%p), %d at a time.\n\n",
	       getpid(), sleepers.count, futex_kind(settings), (void *)&sleepers.word,
	       settings->priority_inheritance ? "PI " : "", (void *)&sleepers.target,
	       requeued_at_once(&sleepers));
	TRY(run_rounds(&sleepers, requeue_round));
	print_mean("Requeued", &sleepers);
	return NULL;
}

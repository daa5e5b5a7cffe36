/* The futex benchmarks that count operations for a fixed time: hash and lock-pi. */
#include <signal.h>

#include "base/clock.h"
#include "base/moments.h"
#include "bench/futex.h"

enum {
	DEFAULT_SECONDS = 10,
	DEFAULT_FUTEXES = 1024,
	MOST_FUTEXES = 1 << 28,
	CACHE_LINE_WORDS = 32
};

struct worker {
	const struct bench_settings *settings;
	const volatile bool *over;
	u32 *words;
	size_t word_count;
	u64 operations;
};

/* Waits for a value that the word does not have, so that a call only finds its bucket and fails. */
static int look_up_futexes(void *argument)
{
	struct worker *worker = argument;
	u64 operations = 0;

	while (!*worker->over) {
		for (size_t i = 0; i < worker->word_count; i++)
			if (futex_call(worker->settings, &worker->words[i], FUTEX_WAIT, 1, 0, NULL) &&
			    errno != EAGAIN)
				return errno;
		operations += worker->word_count;
	}
	worker->operations = operations;
	return 0;
}

/* Sleeps while it holds the lock, so that the others really wait for it. */
static int lock_and_unlock(void *argument)
{
	struct worker *worker = argument;
	u64 operations = 0;

	for (; !*worker->over; operations++) {
		if (futex_call(worker->settings, worker->words, FUTEX_LOCK_PI, 0, 0, NULL))
			return errno;
		usleep(1);
		if (futex_call(worker->settings, worker->words, FUTEX_UNLOCK_PI, 0, 0, NULL))
			return errno;
	}
	worker->operations = operations;
	return 0;
}

/* Ctrl-C ends the time early, and the figures are still printed. */
static struct error *run_workers(struct worker *workers, int count, crew_work *work, u64 *elapsed_ns)
{
	struct timespec duration = { .tv_sec = workers->settings->seconds ?: DEFAULT_SECONDS };
	struct crew crew = { .pinned = true };
	struct error *err = NULL;
	volatile bool over = false;
	sigset_t interrupt, before;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	pthread_sigmask(SIG_BLOCK, &interrupt, &before);
	for (int i = 0; i < count && !err; i++) {
		workers[i].over = &over;
		err = crew_add(&crew, work, &workers[i]);
	}
	if (!err) {
		u64 start = crew_release(&crew);

		sigtimedwait(&interrupt, NULL, &duration);
		*elapsed_ns = clock_now() - start;
	}
	over = true;
	err = error_first(err, crew_finish(&crew));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

/* Each worker gets `word_count` words, `stride` after those of the one before. */
static struct error *measure(const struct bench_settings *settings, crew_work *work, size_t word_count,
			     size_t stride)
{
	int count = futex_threads(settings), width = work == lock_and_unlock ? 3 : 2;

	if (count * stride > MOST_FUTEXES)
		return error_new(E2BIG, "that is more than %d futexes in all", MOST_FUTEXES);
	AUTO_FREE struct worker *workers = NEW_ARRAY(struct worker, count);
	AUTO_FREE u32 *words = NEW_ARRAY(u32, count * stride + word_count);
	struct moments rates = { 0 };
	u64 elapsed_ns = 1;

	for (int i = 0; i < count; i++)
		workers[i] = (struct worker){ .settings = settings,
					      .words = words + i * stride,
					      .word_count = word_count };
	fflush(stdout);
	TRY(run_workers(workers, count, work, &elapsed_ns));
	for (int i = 0; i < count; i++) {
		double rate = (double)workers[i].operations * NS_PER_SECOND / (double)elapsed_ns;
		void *first = workers[i].words, *last = workers[i].words + word_count - 1;

		moments_add(&rates, rate);
		if (!settings->silent && word_count == 1)
			printf("[thread %*d] futex: %p [ %.0f ops/sec ]\n", width, i, first, rate);
		else if (!settings->silent)
			printf("[thread %*d] futexes: %p ... %p [ %.0f ops/sec ]\n", width, i, first, last,
			       rate);
	}
	printf("%sAveraged %.0f operations/sec (+- %.2f%%), total secs = %llu\n",
	       settings->silent ? "" : "\n", rates.mean, 100 * moments_spread(&rates),
	       elapsed_ns / NS_PER_SECOND);
	return NULL;
}

struct error *bench_futex_hash(const struct bench_settings *settings)
{
	int futexes = settings->futexes ?: DEFAULT_FUTEXES;

	printf("Run summary [PID %d]: %d threads, each operating on %d [%s] futexes for %d secs.\n\n",
	       getpid(), futex_threads(settings), futexes, futex_kind(settings),
	       settings->seconds ?: DEFAULT_SECONDS);
	return measure(settings, look_up_futexes, futexes, futexes);
}

struct error *bench_futex_lock_pi(const struct bench_settings *settings)
{
	printf("Run summary [PID %d]: %d threads doing pi lock/unlock pairing for %d secs.\n\n", getpid(),
	       futex_threads(settings), settings->seconds ?: DEFAULT_SECONDS);
	return measure(settings, lock_and_unlock, 1, settings->futex_each ? CACHE_LINE_WORDS : 0);
}

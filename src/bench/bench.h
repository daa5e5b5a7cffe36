/* Small benchmarks of the kernel, with perf's options and output. Each prints to standard output. */
#pragma once

#include "base/error.h"

/* Zero is the default. Each benchmark reads only what its own options set. */
struct bench_settings {
	enum {
		BENCH_FORMAT_DEFAULT,
		BENCH_FORMAT_SIMPLE
	} format;
	int repeat;

	int threads;
	int futexes; /* of each thread */
	int seconds;
	int at_once; /* threads that one call wakes or requeues */
	int wakers;
	bool shared, silent, lock_memory, futex_each, broadcast, priority_inheritance;

	int loops, groups;
	bool use_threads, use_pipes;
	const char *cgroups;
};

MUST_CHECK struct error *bench_futex_hash(const struct bench_settings *settings);
MUST_CHECK struct error *bench_futex_lock_pi(const struct bench_settings *settings);
MUST_CHECK struct error *bench_futex_wake(const struct bench_settings *settings);
MUST_CHECK struct error *bench_futex_wake_parallel(const struct bench_settings *settings);
MUST_CHECK struct error *bench_futex_requeue(const struct bench_settings *settings);
MUST_CHECK struct error *bench_sched_pipe(const struct bench_settings *settings);
MUST_CHECK struct error *bench_sched_messaging(const struct bench_settings *settings);

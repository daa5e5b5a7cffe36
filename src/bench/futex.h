/* What the futex benchmarks share. */
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include "bench/bench.h"
#include "bench/crew.h"

/* `limit` and `target` are for the operations that requeue. */
static inline long futex_call(const struct bench_settings *settings, u32 *word, int operation, u32 value,
			      long limit, u32 *target)
{
	return syscall(SYS_futex, word, operation | (settings->shared ? 0 : FUTEX_PRIVATE_FLAG), value, limit,
		       target, 0);
}

static inline int futex_threads(const struct bench_settings *settings)
{
	return settings->threads ?: crew_cpus();
}

static inline const char *futex_kind(const struct bench_settings *settings)
{
	return settings->shared ? "shared" : "private";
}

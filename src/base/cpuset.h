/* Sets of CPUs, and the "0-3,8" lists that users and sysfs write them as. */
#pragma once

#include "base/error.h"
#include "base/strbuf.h"

/* The kernel's own ceiling for NR_CPUS. */
enum {
	CPUSET_LIMIT = 8192
};

/* All zero is the empty set. */
struct cpuset {
	u64 words[CPUSET_LIMIT / 64];
};

MUST_CHECK struct error *cpuset_parse(const char *list, struct cpuset *out);
void cpuset_format(const struct cpuset *set, struct strbuf *out);
/* `which` is "online" or "possible". */
MUST_CHECK struct error *cpuset_of_machine(const char *which, struct cpuset *out);
int cpuset_count(const struct cpuset *set);
/* The first member above `cpu`, or -1. */
int cpuset_next(const struct cpuset *set, int cpu);
/* One more than the highest member. */
int cpuset_end(const struct cpuset *set);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);

static inline void cpuset_add(struct cpuset *set, int cpu)
{
	set->words[cpu / 64] |= 1ULL << cpu % 64;
}

static inline void cpuset_remove(struct cpuset *set, int cpu)
{
	set->words[cpu / 64] &= ~(1ULL << cpu % 64);
}

static inline bool cpuset_has(const struct cpuset *set, int cpu)
{
	return cpu >= 0 && cpu < CPUSET_LIMIT && set->words[cpu / 64] >> cpu % 64 & 1;
}

#define cpuset_for_each(cpu, set) for (int cpu = cpuset_next(set, -1); cpu >= 0; cpu = cpuset_next(set, cpu))

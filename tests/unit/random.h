/* For property tests: the same numbers on every run and every machine. */
#pragma once

#include "base/util.h"

/* SplitMix64. */
static inline u64 random_u64(void)
{
	static u64 state = 1;
	u64 value = state += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static inline u64 random_below(u64 limit)
{
	return random_u64() % limit;
}

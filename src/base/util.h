/* The integer types and small macros that every file uses. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX, roundup */

/* The kernel's types, so that structs shared with bpf/ and perf_event.h need no casts. Print with %llu. */
typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define MUST_CHECK __attribute__((warn_unused_result))

/* -1, 0 or 1, for sort functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline u64 round_up_to_power_of_two(u64 value)
{
	return value <= 1 ? 1 : 1ULL << (64 - __builtin_clzll(value - 1));
}

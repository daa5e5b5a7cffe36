/* The part of the kernel's stable BPF interface that tally's programs use, so that they need no system
 * header. */
#pragma once

typedef unsigned char __u8, u8;
typedef unsigned short __u16, u16, __be16;
typedef unsigned int __u32, u32, __be32, __wsum;
typedef unsigned long long __u64, u64;
typedef signed char __s8, s8;
typedef short __s16, s16;
typedef int __s32, s32;
typedef long long __s64, s64;
typedef _Bool bool;

#define true 1
#define false 0

enum bpf_map_type {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
	BPF_MAP_TYPE_PERCPU_HASH = 5,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_ARRAY_OF_MAPS = 12,
	BPF_MAP_TYPE_RINGBUF = 27,
	BPF_MAP_TYPE_TASK_STORAGE = 29,
};

/* Map updates. */
enum {
	BPF_ANY,
	BPF_NOEXIST,
	BPF_EXIST
};

/* Map creation. */
enum {
	BPF_F_NO_PREALLOC = 1 << 0,
	BPF_F_MMAPABLE = 1 << 10
};

/* Ring buffer output and queries. */
enum {
	BPF_RB_NO_WAKEUP = 1 << 0,
	BPF_RB_FORCE_WAKEUP = 1 << 1
};
enum {
	BPF_RB_AVAIL_DATA,
	BPF_RB_RING_SIZE
};

enum {
	BPF_F_USER_STACK = 1 << 8
};
enum {
	BPF_LOCAL_STORAGE_GET_F_CREATE = 1 << 0
};

struct bpf_dynptr {
	u64 opaque[2];
} __attribute__((aligned(8)));

struct bpf_perf_event_value {
	u64 counter;
	u64 enabled;
	u64 running;
};

struct bpf_raw_tracepoint_args {
	u64 args[0];
};

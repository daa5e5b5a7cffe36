/* What the sampling programs and collect/sample_bpf*.c share. Include it after the integer types. */
#pragma once

#include "bpf/unwind.h"

enum {
	SAMPLE_KERNEL_DEPTH = 127, /* the default of kernel.perf_event_max_stack */
	SAMPLE_STACK_LIMIT = 256 << 10,
	SAMPLE_STACK_CHUNK = 4096,
	SAMPLE_PROBES = 16, /* how far from its place a key may be, in the rows and in the directory */
};

/* A sample can interrupt the program on sched_switch, so each has its own state on a CPU. */
enum sample_context {
	CONTEXT_EVENT,
	CONTEXT_SWITCH,
	CONTEXT_COUNT,
};

/* Fixed at load, so the verifier skips what is not in use. */
struct sample_settings {
	u64 seed;
	u32 row_mask; /* of one table */
	u32 directory_mask;
	u32 ring_size;
	u32 event_count; /* with offcpu-time, which is the last */
	u32 page_shift;
	bool stacks;
	bool rules;		     /* else frame pointers only */
	bool branches, all_branches; /* the latter if no kind is left out */
	bool by_cpu;
	bool by_cgroup; /* only the chosen cgroups */
	bool cgroups_v1;
	bool in_pid_namespace;

	/* Whose waits are timed, and whose hits of tracepoints count. */
	bool waits;
	bool hits;
	bool streams; /* hits are not added up: each one's user stack is sent */
	bool all_tasks;
	bool by_chosen_cpu;
	bool inherit;
	bool starts_on_exec;
};

UNWIND_INLINE u64 sample_mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* A cache line of its own for each possible CPU. */
struct sample_cpu {
	u64 busy[CONTEXT_COUNT]; /* a program is using a table of rows, or the rules */
	u64 padding[8 - CONTEXT_COUNT];
};

/* The samples of one event on one CPU that are in no row and no message. They only rise. */
struct sample_books {
	u64 ring_full;
	u64 outside, outside_period; /* of the chosen cgroups */
	u64 hits, wanted_hits;	     /* of a tracepoint, in a row or not: all, and the target's, filtered */
};

/* There are two tables of these: the programs add to one while the other is drained. */
struct sample_row {
	u64 key; /* 0 for a free row */
	u64 samples;
	u64 period;
	u64 last_time;
};

/* The key of a wait's row is that of its stack plus one of these. */
enum wait_state {
	WAIT_SLEEP,
	WAIT_DISK,
	WAIT_RUN_QUEUE,
	WAIT_THROTTLED,
	WAIT_STATE_COUNT,
};

enum wait_phase {
	WAITS_ADOPT, /* the chosen tasks are followed, but not timed yet */
	WAITS_TIMED,
	WAITS_ENDED,
	WAITS_PAUSED, /* after WAITS_ENDED, if timing is to start again */
};

/* The keys of the set `chosen` are these, times 2^56, plus an id. */
enum chosen_kind {
	CHOSEN_CGROUP,
	CHOSEN_CPU,
	CHOSEN_PROCESS,
	CHOSEN_THREAD,
};

UNWIND_INLINE u64 chosen_key(enum chosen_kind kind, u64 id)
{
	return ((u64)kind << 56) + id;
}

/*
 * The cache of mappings and rules, which only user space writes. A directory leads from a process to its run
 * of `mappings`, and from a range of a file to its run of `entries`, each of which numbers one of `rules`.
 */
enum {
	RANGE_BITS = 16,
	RULE_LIMIT = 1 << 14,
	ADDRESS_CACHE_BITS = 15,
	ENTRY_BLOCK = 64,
	MAPPING_RUN_LIMIT = 1 << 16,
	AGE_LIMIT = 255,
	FILE_UNOPENED = 0x7fffffff,
};

struct directory_slot {
	u64 key; /* 0 for a free slot */
	u64 value;
};

/* A directory's value: one word, so that it changes at once. */
union directory_run {
	u64 word;
	struct {
		u64 first : 24;
		u64 count : 17;
		u64 stamp : 23; /* of a process: its count of executable pages when the run was right */
	};
};

#define STAMP_MASK ((1U << 23) - 1)

/* Only files are listed. */
struct cached_mapping {
	u64 start, end, offset;
	u32 file; /* its dso's number */
	u32 age;  /* from 1; higher if it was mapped later */
};

/* The rule holds from this offset in the range up to the next entry's. */
struct rule_entry {
	u16 offset;
	u16 rule;
};

struct entry_block {
	struct rule_entry entries[ENTRY_BLOCK];
};

struct rule_tables {
	struct unwind_rule rules[RULE_LIMIT];
	/* The programs' own. By (generation, address), in one word: 40 bits of hash, an age and a rule. */
	u64 address_cache[1 << ADDRESS_CACHE_BITS];
};

UNWIND_INLINE u64 range_key(u32 file, u64 offset)
{
	return sample_mix(sample_mix(1ULL << 32, file), offset >> RANGE_BITS) | 1;
}

/* Present once user space has confirmed that `file` is what the kernel knows as `inode`. */
UNWIND_INLINE u64 inode_key(u32 file, u64 inode)
{
	return sample_mix(sample_mix(2ULL << 32, file), inode) | 1;
}

enum message_kind {
	MESSAGE_SAMPLE,	    /* one sample, which is in no row. Later ones may be in the row `key`. */
	MESSAGE_WAIT_STACK, /* what `key` stands for from now on */
	MESSAGE_WAIT,	    /* a wait of `period` ns that is in no row; `key` includes its state */
	MESSAGE_VALUES,	    /* see bpf/hit.h */
	MESSAGE_BRANCHES,   /* see bpf/branch.h */
	MESSAGE_PIECE,	    /* a struct sample_piece */
};

/*
 * Followed by its kernel frames and its user frames. If `result` is UNWIND_MORE, a struct sample_rest follows
 * those.
 */
struct sample_message {
	u64 key;
	u64 time;
	u64 period;
	u64 cgroup;
	u64 process; /* its key in the directory, or 0 if no user code is to be looked up */
	u64 checked_address, checked_inode; /* what the kernel has mapped there, if `stale` */
	char comm[16];
	u32 pid, tid, cpu;
	u32 stamp;
	u16 event;
	u16 kernel_depth, user_depth;
	u8 kind;
	u8 table;
	u8 result;   /* enum unwind_result */
	bool missed; /* user space has something to do at once, such as filling the cache */
	bool stale;
};

/* For user space to finish a stack with. In the ring the stack's bytes follow; unreadable ones are zero. */
struct sample_rest {
	struct unwind_frame frame;
	u64 stack_address;
	u32 stack_size;
	u32 in_pieces; /* no bytes follow: user space has them all as pieces */
};

/*
 * A burst of samples in new code all miss until user space has had a CPU, and their stacks hardly differ. So
 * while the ring is filling, a stack leaves in pieces, and only those that user space does not hold already.
 */
enum {
	PIECE_SIZE = 512,
	PIECE_SLOTS = 256, /* for each CPU and context */
};

struct sample_piece {
	struct sample_message message; /* has only `kind`, its stack's `time` and `cpu`, and piece_key() */
	u8 bytes[PIECE_SIZE];
};

UNWIND_INLINE u64 piece_slot(u64 address)
{
	return address / PIECE_SIZE % PIECE_SLOTS;
}

UNWIND_INLINE u64 piece_key(const struct sample_message *stack, u64 address)
{
	u64 context = stack->kind == MESSAGE_WAIT_STACK ? CONTEXT_SWITCH : CONTEXT_EVENT;

	return ((u64)stack->cpu * CONTEXT_COUNT + context) * PIECE_SLOTS + piece_slot(address);
}

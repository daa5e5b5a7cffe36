/* The maps and variables of the sampling programs. User space sizes the maps before it loads them. */
#pragma once

#include "bpf/find_vma.h"
#include "bpf/sample_arch.h"

#include "bpf/sample.h"

enum {
	WINDOW_SIZE = 1024,
	CHECKED_PAGES = 32,
	/* One page: the outer frames of a stack seldom change, and so stay in the CPU's cache. */
	NEAR_CACHE_BITS = 9,
	ANNOUNCED_BITS = 13,
};

/* The part of the user stack that was read last: one read costs about as much as copying it all. */
struct unwind_memory {
	u64 address;
	u64 words[WINDOW_SIZE / sizeof(u64)];
};

/* The state of one sample, which is too large for the BPF stack. */
struct walk {
	struct sample_message message;
	u64 frames[SAMPLE_KERNEL_DEPTH + 1 + UNWIND_DEPTH];
	struct sample_rest rest;
	struct saved_registers registers;
	struct unwind_memory memory;
	struct maple_words tree_node;
	u64 near_cache[1 << NEAR_CACHE_BITS]; /* the entries of address_cache that this CPU used last */
	u64 checked_pages[CHECKED_PAGES];
	u64 sent_pieces[PIECE_SLOTS]; /* the hash of each that user space holds */
	union directory_run mappings;
	u64 generation;	      /* stands for this copy of this process's mappings */
	u64 youngest_address; /* of the frame whose file was mapped last */
	u64 unlisted_address; /* of the first frame that is in no file */
	u32 youngest_age;
};

const volatile struct sample_settings settings;

u32 current_table;
u64 cache_epoch; /* rises when the cache is emptied */
u64 pid_namespace_level, pid_namespace_address;

MAPPED_ARRAY_OF(cpus, struct sample_cpu);
MAPPED_ARRAY_OF(books, struct sample_books); /* by CPU, then event */
MAPPED_ARRAY_OF(rows, struct sample_row);
MAPPED_ARRAY_OF(directory, struct directory_slot);
MAPPED_ARRAY_OF(mappings, struct cached_mapping);
MAPPED_ARRAY_OF(entries, struct entry_block);
MAPPED_ARRAY_OF(rule_tables, struct rule_tables);

/* Keys that user space has been told of, two to a place. One that is pushed out is just announced again. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << ANNOUNCED_BITS);
	__type(key, u32);
	__type(value, u64[2]);
} announced SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, u32);
	__type(value, struct walk);
} walks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, u64);
	__type(value, u8);
} chosen SEC(".maps");

static __always_inline void *item_at(void *array, u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

static __always_inline bool is_chosen(enum chosen_kind kind, u64 id)
{
	u64 key = chosen_key(kind, id);

	return bpf_map_lookup_elem(&chosen, &key);
}

static __always_inline bool was_announced(u64 key)
{
	const u64 *pair = item_at(&announced, key >> (64 - ANNOUNCED_BITS));

	return pair && (pair[0] == key || pair[1] == key);
}

static __always_inline void note_announced(u64 key)
{
	u64 *pair = item_at(&announced, key >> (64 - ANNOUNCED_BITS));

	if (pair) {
		pair[1] = pair[0];
		pair[0] = key;
	}
}

/* Lets the verifier see the bound of an index, which the compiler would otherwise check on a copy. */
#define BOUNDED(value, limit)               \
	({                                  \
		u64 bounded_ = (value);     \
		barrier_var(bounded_);      \
		if (bounded_ > (limit))     \
			bounded_ = (limit); \
		barrier_var(bounded_);      \
		bounded_;                   \
	})

/* User space waits for `busy` to be clear before it drains a table or empties the cache. */
static __always_inline void set_busy(enum sample_context context, bool busy)
{
	struct sample_cpu *cpu = item_at(&cpus, bpf_get_smp_processor_id());

	if (cpu)
		__sync_lock_test_and_set(&cpu->busy[context], busy);
}

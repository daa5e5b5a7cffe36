/*
 * The counting programs' arithmetic on rows: read, charge, spill. See count_maps.h.
 *
 * Functions off the path of an ordinary switch are global, so that the verifier checks each once, whatever
 * loop calls it; that is why they take numbers, not pointers. Those on it are inlined: a return costs 15 ns
 * where the kernel guards against speculation.
 */
#pragma once

#include "bpf/kernel.h"

#include "bpf/count_maps.h"

/* At a load of 3/4, one claim in 10^8 needs more. */
enum {
	PROBES = 64
};

const volatile struct count_config config;

u32 rows_claimed[2];
/* User space reads notices on a timer for now, so only urgent ones need wake it. */
u32 notices_polled;
u64 notices_lost;

/* User space sets the sizes. */
MAPPED_ARRAY(cpus);
/* Two tables. The first row of each takes what finds no room. */
MAPPED_ARRAY(table_rows);

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(u32));
} hardware_events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} notices SEC(".maps");

#define SOFTWARE_END (COUNT_FIXED_WORDS + config.software_events)
#define WORDS (SOFTWARE_END + 3 * config.hardware_events)

static __always_inline struct count_cpu *cpu_state(u32 cpu)
{
	return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline struct count_row *cpu_row(struct count_cpu *state, u64 row)
{
	/* Before Linux 6.10 the verifier bounds a product only if the second factor is the constant. */
	asm("%0 *= %1" : "+r"(row) : "r"((u64)config.row_bytes));
	return (void *)(state + 1) + row;
}

static __always_inline struct count_row *table_row(u32 table, u32 row)
{
	u32 index = table * config.table_rows + row;

	return bpf_map_lookup_elem(&table_rows, &index);
}

static __always_inline u64 hash_key(u64 key)
{
	return (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
}

/* False if there was no room. */
static __always_inline bool put_notice(void *notice, u64 size, u64 wake)
{
	if (!bpf_ringbuf_output(&notices, notice, size, wake))
		return true;
	__sync_fetch_and_add(&notices_lost, 1);
	return false;
}

static __always_inline bool send_notice(void *notice, u64 size)
{
	bool filling = bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) >
		       bpf_ringbuf_query(&notices, BPF_RB_RING_SIZE) / 8;

	return put_notice(notice, size,
			  filling || !READ_ONCE(notices_polled) ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void ask_for_flush(void)
{
	u64 kind = COUNT_NOTICE_WAKE;

	put_notice(&kind, sizeof(kind), BPF_RB_FORCE_WAKEUP);
}

/* Lists a row that has just been claimed, so that user space need not search the table. */
static __always_inline void list_row(u32 table, u32 index)
{
	u32 nth = __sync_fetch_and_add(&rows_claimed[table], 1);
	struct count_row *listing = table_row(table, nth);

	if (listing)
		listing->claimed = index;
	if (nth == config.table_rows / 2)
		ask_for_flush();
}

/* One step of a search: the index of the row that it comes to if that is the key's, or was free. Else 0. */
__noinline u32 probe_row(u32 table, u64 key, u32 probe)
{
	u64 hash = hash_key(key);
	u32 index = ((hash >> 40) + probe * (hash >> 16 | 1)) & (config.table_rows - 1);
	struct count_row *row = table_row(table, index);

	if (!row || !index)
		return 0;
	u64 holder = READ_ONCE(row->key) ?: __sync_val_compare_and_swap(&row->key, COUNT_OWNER_NONE, key);

	if (!holder)
		list_row(table & 1, index);
	return !holder || holder == key ? index : 0;
}

/* The index of the key's row in a shared table. 0 if there is no room. */
static __always_inline u32 find_row(u32 table, u64 key)
{
	u32 index = 0;

	/* With the step inlined, this loop alone was a quarter of the verifier's time. */
#pragma nounroll
	for (u32 probe = 0; probe < PROBES && !index; probe++)
		index = probe_row(table, key, probe);
	return index;
}

/* Empties one row of a CPU's cache into its shared table. */
__noinline int spill(u32 cpu, u32 slot)
{
	struct count_cpu *state = cpu_state(cpu);

	if (!state)
		return 0;
	struct count_row *cached = cpu_row(state, COUNT_ROW_CACHE + slot % (1 << COUNT_CACHE_BITS));

	if (!cached->key)
		return 0;
	u32 table = state->table & 1;
	struct count_row *total =
		table_row(table, find_row(table, cached->key | (u64)state->place << COUNT_PLACE_SHIFT));

	if (!total)
		return 0;
	for (u64 word = 0, words = WORDS; word < words; word++) {
		if (cached->words[word])
			__sync_fetch_and_add(&total->words[word], cached->words[word]);
		cached->words[word] = 0;
	}
	cached->key = COUNT_OWNER_NONE;
	return 0;
}

/* The row of the CPU's cache that takes the present owner's charges. */
static __always_inline struct count_row *owner_row(u32 cpu, struct count_cpu *state)
{
	u64 owner = state->owner, slot = hash_key(owner) >> (64 - COUNT_CACHE_BITS);
	/* No owner has slot 0, and so the row before the cache. A branch would be verified both ways. */
	struct count_row *row = cpu_row(state, COUNT_ROW_CACHE + slot - ((owner - 1) >> 63));

	if (row->key != owner)
		spill(cpu, slot);
	row->key = owner;
	return row;
}

static __always_inline void charge_word(struct count_row *total, struct count_row *base, u64 word, u64 amount)
{
	total->words[word] += amount;
	base->words[word] += amount;
}

/* Ends the present owner's stretch at the reading in COUNT_ROW_NOW. */
static __always_inline void charge(u32 cpu, struct count_cpu *state)
{
	struct count_row *total = owner_row(cpu, state), *base = cpu_row(state, COUNT_ROW_BASE),
			 *now = cpu_row(state, COUNT_ROW_NOW);

#pragma unroll
	for (u64 word = 0; word < COUNT_FIXED_WORDS; word++)
		charge_word(total, base, word, now->words[word] - base->words[word]);
	for (u64 word = COUNT_FIXED_WORDS, words = WORDS; word < words; word++)
		charge_word(total, base, word, now->words[word] - base->words[word]);
}

/* Reads all but a CPU's hardware events, from any CPU. Skips `unchanged_word`, unless 0. */
static __always_inline void read_software(struct count_cpu *state, struct count_row *into, u32 unchanged_word,
					  u32 event_type)
{
	const struct count_row *events = cpu_row(state, COUNT_ROW_EVENTS);

	into->words[COUNT_WORD_TIME] = bpf_ktime_get_ns();
	into->words[COUNT_WORD_SWITCHES] = state->switches;
	into->words[COUNT_WORD_CGROUP_SWITCHES] = state->cgroup_switches;
	into->words[COUNT_WORD_WAITING] = state->waiting;
	for (u64 word = COUNT_FIXED_WORDS, end = SOFTWARE_END; word < end; word++)
		if (word != unchanged_word)
			read_software_event(events->words[word], &into->words[word], event_type);
}

/* Follows read_software(), on the CPU itself. An event that cannot be read adds nothing to this stretch. */
static __always_inline void read_hardware(u32 cpu, struct count_cpu *state, struct count_row *into)
{
	const struct count_row *base = cpu_row(state, COUNT_ROW_BASE);
	u32 index = cpu * config.hardware_events;

	for (u64 word = SOFTWARE_END, words = WORDS; word < words; word += 3, index++) {
		struct bpf_perf_event_value *value = (void *)&into->words[word];
		bool failed;

		if (config.has_read_value) {
			failed = bpf_perf_event_read_value(&hardware_events, index, value, sizeof(*value));
		} else {
			value->counter = bpf_perf_event_read(&hardware_events, index);
			value->enabled = value->running = into->words[COUNT_WORD_TIME];
			failed = value->counter > -4096ULL;
		}
		if (failed)
			*value = *(struct bpf_perf_event_value *)&base->words[word];
	}
}

/* The counting programs' arithmetic on rows: read, charge, spill. See count_maps.h. */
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
MAPPED_ARRAY(cpu_rows);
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

static __always_inline struct count_row *cpu_row(u32 cpu, u32 row)
{
	u32 index = cpu * COUNT_ROWS_PER_CPU + row;

	return bpf_map_lookup_elem(&cpu_rows, &index);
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

static __always_inline void send_notice(void *notice, u64 size, bool urgent)
{
	bool filling = bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) >
		       bpf_ringbuf_query(&notices, BPF_RB_RING_SIZE) / 8;
	u64 wake = urgent || filling || !READ_ONCE(notices_polled) ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;

	if (bpf_ringbuf_output(&notices, notice, size, wake))
		__sync_fetch_and_add(&notices_lost, 1);
}

static __always_inline void ask_for_flush(void)
{
	u64 kind = COUNT_NOTICE_WAKE;

	send_notice(&kind, sizeof(kind), true);
}

/*
 * Functions off the path of an ordinary switch are global, so that the verifier checks each once, whatever
 * loop calls it; that is why they take numbers, not pointers. Those on it are inlined: a return costs 15 ns
 * where the kernel guards against speculation.
 */

/* Whether a row of a shared table is the key's, claiming it if it is free. */
__noinline int claim_row(u32 table, u32 index, u64 key)
{
	struct count_row *row = table_row(table, index);

	if (!row || !index)
		return false;
	u64 holder = READ_ONCE(row->key) ?: __sync_val_compare_and_swap(&row->key, COUNT_OWNER_NONE, key);

	if (holder)
		return holder == key;
	u32 nth = __sync_fetch_and_add(&rows_claimed[table & 1], 1);

	row = table_row(table, nth);
	if (row)
		row->claimed = index;
	if (nth == config.table_rows / 2)
		ask_for_flush();
	return true;
}

__noinline u32 find_row(u32 table, u64 key)
{
	u64 hash = hash_key(key);

	for (u32 probe = 0; probe < PROBES; probe++) {
		u32 index = ((hash >> 40) + probe * (hash >> 16 | 1)) & (config.table_rows - 1);

		if (claim_row(table, index, key))
			return index;
	}
	return 0;
}

/* Empties one row of a CPU's cache into its shared table. */
__noinline int spill(u32 cpu, u32 slot)
{
	struct count_row *cached = cpu_row(cpu, COUNT_ROW_CACHE + slot);
	struct count_cpu *state = cpu_state(cpu);

	if (!cached || !state || !cached->key)
		return 0;
	u64 key = cached->key | (u64)state->place << COUNT_PLACE_SHIFT;
	struct count_row *total = table_row(state->table, find_row(state->table, key));

	if (!total)
		return 0;
	for (u32 word = 0; word < WORDS; word++) {
		if (cached->words[word])
			__sync_fetch_and_add(&total->words[word], cached->words[word]);
		cached->words[word] = 0;
	}
	cached->key = COUNT_OWNER_NONE;
	return 0;
}

static __always_inline void charge_word(struct count_row *total, struct count_row *base,
					const struct count_row *end, u64 word)
{
	u64 value = end->words[word];

	total->words[word] += value - base->words[word];
	base->words[word] = value;
}

/* Ends the present owner's stretch at the reading in one of the CPU's rows. */
static __always_inline void charge(u32 cpu, u32 reading)
{
	struct count_row *base = cpu_row(cpu, COUNT_ROW_BASE), *end = cpu_row(cpu, reading);
	struct count_cpu *state = cpu_state(cpu);

	if (!base || !end || !state)
		return;
	u64 owner = state->owner;
	u32 slot = hash_key(owner) >> (64 - COUNT_CACHE_BITS);
	struct count_row *cached = cpu_row(cpu, COUNT_ROW_CACHE + slot);

	if (!owner || !cached) {
		for (u64 word = 0, words = WORDS; word < words; word++)
			base->words[word] = end->words[word];
		return;
	}
	if (cached->key != owner)
		spill(cpu, slot);
	cached->key = owner;
#pragma unroll
	for (u64 word = 0; word < COUNT_FIXED_WORDS; word++)
		charge_word(cached, base, end, word);
	for (u64 word = COUNT_FIXED_WORDS, words = WORDS; word < words; word++)
		charge_word(cached, base, end, word);
}

/* Reads all but the hardware events into a CPU's row, from any CPU. Skips `unchanged_word`, unless 0. */
static __always_inline void read_software(u32 cpu, u32 into, u32 unchanged_word, u32 event_type)
{
	struct count_row *row = cpu_row(cpu, into), *events = cpu_row(cpu, COUNT_ROW_EVENTS);
	struct count_cpu *state = cpu_state(cpu);

	if (!row || !events || !state)
		return;
	row->words[COUNT_WORD_TIME] = bpf_ktime_get_ns();
	row->words[COUNT_WORD_SWITCHES] = state->switches;
	row->words[COUNT_WORD_CGROUP_SWITCHES] = state->cgroup_switches;
	row->words[COUNT_WORD_WAITING] = state->waiting;
	for (u64 word = COUNT_FIXED_WORDS, end = SOFTWARE_END; word < end; word++)
		if (word != unchanged_word)
			read_software_event(events->words[word], &row->words[word], event_type);
}

/* Reads one hardware event of this CPU. If that fails, the event adds nothing to this stretch. */
__noinline int read_hardware_event(u32 cpu, u32 into, u32 event)
{
	struct count_row *row = cpu_row(cpu, into), *base = cpu_row(cpu, COUNT_ROW_BASE);
	u64 index = cpu * config.hardware_events + event, word = SOFTWARE_END + 3ULL * event;
	struct bpf_perf_event_value value;
	bool failed;

	barrier_var(word);
	if (!row || !base || word + 3 > WORDS || word > WORDS - 3)
		return 0;
	if (config.has_read_value) {
		failed = bpf_perf_event_read_value(&hardware_events, index, &value, sizeof(value));
	} else {
		value.counter = bpf_perf_event_read(&hardware_events, index);
		value.enabled = value.running = row->words[COUNT_WORD_TIME];
		failed = value.counter > -4096ULL;
	}
	__builtin_memcpy(&row->words[word], failed ? (void *)&base->words[word] : (void *)&value,
			 sizeof(value));
	return 0;
}

static __always_inline void read_all(u32 cpu, u32 into, u32 unchanged_word, u32 event_type)
{
	read_software(cpu, into, unchanged_word, event_type);
	for (u32 event = 0; event < config.hardware_events; event++)
		read_hardware_event(cpu, into, event);
}

/* The one decoder of perf's records, for ring buffers and perf.data alike. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/vec.h"

/* 64-bit words in the record's byte order. */
struct record_words {
	const u8 *bytes;
	size_t count;
};

struct record_registers {
	u64 abi; /* PERF_SAMPLE_REGS_ABI_NONE if there are none, as in a kernel thread */
	u64 mask;
	struct record_words values; /* one for each bit of `mask` */
};

enum record_simd {
	SIMD_SVE = 1,
	SIMD_PARTIAL_PREDICATE = 2,
	SIMD_EMPTY_PREDICATE = 4,
};

/* A field that the attr did not ask for is zero. */
struct record_sample {
	u64 ip, address;
	u64 period; /* the attr's, if the sample has none */
	struct record_words read;
	struct record_words chain; /* with its PERF_CONTEXT_ markers */
	const u8 *raw;
	size_t raw_size;
	struct record_words branches; /* three words each */
	bool branches_are_calls;      /* they are the user stack, innermost first */
	bool branches_are_all;	      /* no kind of branch was left out, so straight code lies between them */
	struct record_words branch_counters;
	struct record_registers user_registers, interrupt_registers;
	const u8 *stack;
	size_t stack_size; /* of the part that was filled */
	u64 weight, data_source, transaction, physical_address, cgroup, data_page_size, code_page_size;
	size_t aux_size;
	u8 simd; /* of a sample that was decoded from a trace */
};

/* MMAP and MMAP2. The kernel gives either a build-id or a device and inode. */
struct record_mmap {
	u64 start, length, offset;
	u32 major, minor;
	u64 inode, inode_generation;
	const u8 *build_id;
	size_t build_id_size;
	bool executable;
	const char *path;
};

/* Its pointers lead into the bytes that it was decoded from. */
struct record {
	const void *bytes; /* all of it, from its header; NULL if it was made up */
	u32 type;
	u16 misc;
	bool swap;
	size_t event; /* as given to record_formats_add() */
	u64 time;     /* 0 if it has none */
	u64 id, stream_id;
	s32 pid, tid, cpu; /* -1 if it has none */
	union {
		struct record_sample sample;
		struct record_mmap mmap;
		const char *comm;
		struct {
			s32 pid, tid;
		} parent;      /* FORK and EXIT */
		u64 aux_flags; /* AUX */
		u64 lost;      /* LOST and LOST_SAMPLES */
		struct {
			u64 address;
			u32 length;
			u16 kind;
			bool removed;
			const char *name;
		} ksymbol;
		struct {
			u16 kind;
			u32 program;
		} bpf;
		struct {
			u64 id;
			const char *path;
		} cgroup;
	};
};

typedef void record_sink(void *context, const struct record *record);

struct record_format {
	struct perf_event_attr attr;
	size_t event;
};

/* The attrs behind one source of records. All zero is an empty set in our own byte order. */
struct record_formats {
	VEC(struct record_format) list;
	struct map by_id; /* an index in `list` */
	bool swap;
};

/* `attr` is in our byte order. Returns its index. A record with an unknown id is read by the first. */
size_t record_formats_add(struct record_formats *formats, const struct perf_event_attr *attr, size_t event);
void record_formats_add_id(struct record_formats *formats, u64 id, size_t index);
/* The formats from `first` up to `end` are those of one group of events. */
void record_formats_group(struct record_formats *formats, size_t first, size_t end);
void record_formats_free(struct record_formats *formats);

/*
 * Decodes the record that fills `size` bytes, header included. False if it is malformed. Of a type that has
 * no member in the union, only the common fields are set.
 */
bool record_decode(const struct record_formats *formats, const void *bytes, size_t size, struct record *out);
/* Its `time` alone, for ordering. */
u64 record_time(const struct record_formats *formats, const void *bytes, size_t size);

static inline u64 record_word(const struct record *record, struct record_words words, size_t index)
{
	u64 word;

	memcpy(&word, words.bytes + index * sizeof(word), sizeof(word));
	return record->swap ? __builtin_bswap64(word) : word;
}

/* Of a weight in parts, the first: the latency of an access. */
static inline u64 record_weight(const struct record *record, const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT ? (u32)record->sample.weight
							     : record->sample.weight;
}

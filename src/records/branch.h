/* The entries of a sample's branch stack, the latest first. */
#pragma once

#include "records/batch.h"

struct branch {
	u64 from, to;
	bool mispredicted, predicted, in_transaction, aborted;
	u16 cycles;	/* since the one before; 0 if unknown */
	u8 type;	/* PERF_BR_ */
	u8 speculation; /* PERF_BR_SPEC_ */
	u8 new_type;	/* PERF_BR_NEW_, if `type` is PERF_BR_EXTEND_ABI */
};

enum {
	BRANCH_WORDS = sizeof(struct perf_branch_entry) / sizeof(u64)
};

static inline size_t branch_count(const struct record *record)
{
	return record->sample.branches.count / BRANCH_WORDS;
}

/* A big-endian machine fills a bit field from the top. */
static inline u64 branch_bits(const struct record *record, u64 flags, int first, int count)
{
	return flags >> (record->swap ? 64 - first - count : first) & ((1 << count) - 1);
}

static inline struct branch branch_at(const struct record *record, size_t index)
{
	struct record_words words = record->sample.branches;
	u64 flags = record_word(record, words, BRANCH_WORDS * index + 2);

	return (struct branch){ .from = record_word(record, words, BRANCH_WORDS * index),
				.to = record_word(record, words, BRANCH_WORDS * index + 1),
				.mispredicted = branch_bits(record, flags, 0, 1),
				.predicted = branch_bits(record, flags, 1, 1),
				.in_transaction = branch_bits(record, flags, 2, 1),
				.aborted = branch_bits(record, flags, 3, 1),
				.cycles = branch_bits(record, flags, 4, 16),
				.type = branch_bits(record, flags, 20, 4),
				.speculation = branch_bits(record, flags, 24, 2),
				.new_type = branch_bits(record, flags, 26, 4) };
}

/* Counts the record's branches in a batch. `sample` gives their labels and time. */
void branches_of_sample(struct batch *batch, struct machine *machine, const struct batch_sample *sample,
			const struct record *record, bool with_blocks);
/* Counts one branch, and gives its row. `start` is the target of the one before it, or 0. */
u32 branch_add(struct batch *batch, struct machine *machine, const struct batch_sample *sample, size_t event,
	       struct branch branch, u64 start);
/* `last_time` is that of the latest of them. */
void branch_count_more(struct batch *batch, u32 row, u64 count, u64 last_time);

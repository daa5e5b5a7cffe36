#include "records/compose.h"

#include "records/encode.h"

enum {
	WORD = sizeof(u64)
};

static const u8 *end_of(struct record_words words)
{
	return words.bytes + words.count * WORD;
}

/* The user registers follow the last of these fields that the sample has. */
static const u8 *find_registers(const struct record_sample *sample)
{
	if (sample->branch_counters.bytes)
		return end_of(sample->branch_counters);
	if (sample->branches.bytes)
		return end_of(sample->branches);
	return sample->raw ? sample->raw + sample->raw_size : end_of(sample->chain);
}

/* The registers' kind and values; the stack's room, and unless that is 0, its bytes and the number used. */
static const u8 *skip_registers_and_stack(const struct record_sample *sample, const u8 *registers)
{
	const u8 *stack = registers + WORD + sample->user_registers.values.count * WORD;
	u64 room;

	memcpy(&room, stack, sizeof(room));
	return stack + WORD + (room ? room + WORD : 0);
}

static void copy_between(struct strbuf *out, const u8 *from, const u8 *to)
{
	strbuf_add_bytes(out, from, to - from);
}

void compose_sample(struct strbuf *out, const struct record *record, bool has_stack_copy,
		    const struct unwind_stack *user)
{
	const struct record_sample *sample = &record->sample;
	const struct perf_event_header *header = record->bytes;
	const u8 *registers = find_registers(sample);
	const u8 *rest = has_stack_copy ? skip_registers_and_stack(sample, registers) : registers;
	size_t start = out->length, kept = header->size - (rest - registers);
	size_t depth = MIN(user->depth, (UINT16_MAX - kept) / WORD - 1);

	copy_between(out, record->bytes, sample->chain.bytes - WORD);
	encode_u64(out, sample->chain.count + (depth ? 1 + depth : 0));
	copy_between(out, sample->chain.bytes, end_of(sample->chain));
	if (depth)
		encode_u64(out, PERF_CONTEXT_USER);
	for (size_t i = 0; i < depth; i++)
		encode_u64(out, user->frames[i] + (i > 0)); /* a chain has return addresses */
	copy_between(out, end_of(sample->chain), registers);
	copy_between(out, rest, (const u8 *)header + header->size);
	encode_end(out, start);
}

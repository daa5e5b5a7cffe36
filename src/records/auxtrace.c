#include "records/auxtrace.h"

#include "records/encode.h"

static void encode_struct(struct strbuf *out, u32 type, const void *body, size_t size)
{
	size_t start = encode_start(out, type, 0);

	strbuf_add_bytes(out, body, size);
	encode_end(out, start);
}

void trace_encode_start(struct strbuf *out, const struct trace_clock *clock, enum trace_kind kind,
			const u64 *words, size_t count)
{
	if (clock->has_zero)
		encode_struct(out, RECORD_TIME_CONV, clock, sizeof(*clock));
	size_t start = encode_start(out, RECORD_AUXTRACE_INFO, 0);

	encode_u32(out, kind);
	encode_u32(out, 0);
	strbuf_add_bytes(out, words, count * sizeof(*words));
	encode_end(out, start);
}

u8 *trace_encode_chunk(struct strbuf *out, struct trace_chunk chunk)
{
	size_t size = chunk.size;

	chunk.size = roundup(size, sizeof(u64));
	encode_struct(out, RECORD_AUXTRACE, &chunk, sizeof(chunk));
	u8 *room = (u8 *)strbuf_extend(out, chunk.size);

	memset(room + size, 0, chunk.size - size);
	return room;
}

/*
 * The protobuf wire format, as far as pprof uses it. Fields stream through, where a generated codec would
 * hold every sample in memory twice.
 */
#pragma once

#include "base/cursor.h"
#include "base/strbuf.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

enum {
	VARINT_MAX_BYTES = 10
};

static inline size_t protobuf_encode_varint(u8 *out, u64 value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		out[size++] = value | 0x80;
	out[size++] = value;
	return size;
}

static inline void protobuf_add_varint(struct strbuf *out, u64 value)
{
	size_t length = out->length;

	length += protobuf_encode_varint((u8 *)strbuf_extend(out, VARINT_MAX_BYTES), value);
	strbuf_truncate(out, length);
}

/* Leaves out a 0, which is every field's default. */
static inline void protobuf_add_number(struct strbuf *out, u32 field, u64 value)
{
	if (!value)
		return;
	protobuf_add_varint(out, field << 3 | WIRE_VARINT);
	protobuf_add_varint(out, value);
}

static inline void protobuf_add_bytes(struct strbuf *out, u32 field, const void *bytes, size_t size)
{
	protobuf_add_varint(out, field << 3 | WIRE_BYTES);
	protobuf_add_varint(out, size);
	strbuf_add_bytes(out, bytes, size);
}

/* Empties `message`, for the next one. */
static inline void protobuf_add_message(struct strbuf *out, u32 field, struct strbuf *message)
{
	protobuf_add_bytes(out, field, message->text, message->length);
	strbuf_truncate(message, 0);
}

struct protobuf_field {
	u64 number;
	enum wire_type type;
	u64 value;	    /* of a varint, else 0 */
	struct cursor body; /* a varint's own bytes too, so that repeated numbers read alike, packed or not */
};

/* False at the end, and on bad data, which sets `in->failed`. */
static inline bool protobuf_next(struct cursor *in, struct protobuf_field *field)
{
	if (!cursor_left(in))
		return false;
	u64 tag = cursor_varint(in);
	u64 size = (tag & 7) == WIRE_BYTES ? cursor_varint(in) : (tag & 7) == WIRE_FIXED64 ? 8 : 4;
	size_t start = in->offset;

	*field = (struct protobuf_field){ .number = tag >> 3, .type = tag & 7 };
	if (field->type == WIRE_VARINT)
		field->value = cursor_varint(in);
	else if (field->type == WIRE_BYTES || field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32)
		cursor_take(in, size);
	else
		in->failed = true;
	in->failed |= !field->number;
	field->body = cursor_over(in->bytes + start, in->offset - start);
	return !in->failed;
}

/* Lays out perf.data files byte by byte, as other machines and later perfs write them. */
#pragma once

#include <zstd.h>

#include "store/perfdata_format.h"

#include "base/strbuf.h"

enum {
	MADE_UP_ID = 77,
	MADE_UP_PID = 42,
	MADE_UP_CPU = 300,
	MADE_UP_CODE = 0x400000,
};

struct made_up {
	bool big_endian, narrow_longs;
	struct strbuf bytes;
};

static inline void made_up_free(struct made_up *out)
{
	strbuf_free(&out->bytes);
}

static inline void put(struct made_up *out, int size, u64 value)
{
	for (int i = 0; i < size; i++)
		strbuf_add_char(&out->bytes, (char)(value >> 8 * (out->big_endian ? size - 1 - i : i)));
}

static inline void put_text(struct made_up *out, const char *text, long room)
{
	strbuf_add(&out->bytes, text);
	strbuf_repeat(&out->bytes, '\0', room - (long)strlen(text));
}

/* A member of a 64-bit bit field, as the writer's compiler places it. */
static inline u64 bit_field(const struct made_up *out, int first, int count, u64 value)
{
	return value << (out->big_endian ? 64 - first - count : first);
}

static inline void put_header(struct made_up *out, u32 type, u16 misc, size_t body_size)
{
	put(out, 4, type);
	put(out, 2, misc);
	put(out, 2, sizeof(struct perf_event_header) + body_size);
}

/* instructions:upp, with a call chain and a branch stack. */
static inline void put_attr(struct made_up *out)
{
	put(out, 4, PERF_TYPE_HARDWARE);
	put(out, 4, PERF_ATTR_SIZE_VER2);
	put(out, 8, PERF_COUNT_HW_INSTRUCTIONS);
	put(out, 8, 1000);
	put(out, 8,
	    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
		    PERF_SAMPLE_BRANCH_STACK);
	put(out, 8, 0);
	/* exclude_kernel and exclude_hv, precise_ip, sample_id_all */
	put(out, 8, bit_field(out, 5, 2, 3) | bit_field(out, 15, 2, 2) | bit_field(out, 18, 1, 1));
	put_text(out, "", PERF_ATTR_SIZE_VER2 - 48);
}

/* A sample has these after its address, and any other record at its end. */
static inline void put_task_and_time(struct made_up *out, u64 time)
{
	put(out, 4, MADE_UP_PID);
	put(out, 4, MADE_UP_PID + 1);
	put(out, 8, time);
	put(out, 4, MADE_UP_CPU);
	put(out, 4, 0);
}

static inline void put_comm(struct made_up *out, const char *name, u64 time)
{
	put_header(out, PERF_RECORD_COMM, 0, 48);
	put(out, 4, MADE_UP_PID);
	put(out, 4, MADE_UP_PID + 1);
	put_text(out, name, 16);
	put_task_and_time(out, time);
}

static inline void put_mmap(struct made_up *out, const char *path, u64 time)
{
	put_header(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, 72);
	put(out, 4, MADE_UP_PID);
	put(out, 4, MADE_UP_PID);
	put(out, 8, MADE_UP_CODE);
	put(out, 8, 0x1000);
	put(out, 8, 0);
	put_text(out, path, 16);
	put_task_and_time(out, time);
}

static inline void put_sample(struct made_up *out, u64 ip, u64 time)
{
	const u64 words[] = { 3,
			      PERF_CONTEXT_USER,
			      ip,
			      MADE_UP_CODE + 0x99,
			      1,
			      MADE_UP_CODE + 1,
			      MADE_UP_CODE + 2,
			      bit_field(out, 0, 1, 1) | bit_field(out, 4, 16, 513) };

	put_header(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 32 + sizeof(words));
	put(out, 8, ip);
	put_task_and_time(out, time);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put(out, 8, words[i]);
}

/* In records of at most `step` bytes, so that the records inside lie across them. */
static inline void put_compressed(struct made_up *out, u32 type, const struct strbuf *records, size_t step)
{
	AUTO_STRBUF struct strbuf packed = { 0 };
	size_t room = ZSTD_compressBound(records->length);
	size_t size = ZSTD_compress(strbuf_extend(&packed, room), room, records->text, records->length, 1);

	for (size_t at = 0; at < size; at += step) {
		size_t part = MIN(step, size - at);
		size_t padded = type == PERFDATA_COMPRESSED2 ? roundup(part, 8) : part;

		put_header(out, type, 0, padded + (type == PERFDATA_COMPRESSED2 ? 8 : 0));
		if (type == PERFDATA_COMPRESSED2)
			put(out, 8, part);
		strbuf_add_bytes(&out->bytes, packed.text + at, part);
		put_text(out, "", (long)(padded - part));
	}
}

static inline void put_pipe(struct made_up *out, const struct strbuf *records)
{
	put(out, 8, PERFDATA_MAGIC);
	put(out, 8, sizeof(struct perfdata_pipe_header));
	put_header(out, PERFDATA_ATTR, 0, PERF_ATTR_SIZE_VER2 + 8);
	put_attr(out);
	put(out, 8, MADE_UP_ID);
	strbuf_add_bytes(&out->bytes, records->text, records->length);
}

/* Its one feature is the host's name. */
static inline void put_file(struct made_up *out, const struct strbuf *records)
{
	const u64 ids = sizeof(struct perfdata_file_header), attr = ids + 8,
		  attr_size = PERF_ATTR_SIZE_VER2 + 16;
	const u64 data = attr + attr_size;
	const u64 words[] = { PERFDATA_MAGIC, ids, attr_size, attr, attr_size, data, records->length, 0, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put(out, 8, words[i]);
	put(out, out->narrow_longs ? 4 : 8, 1 << FEATURE_HOSTNAME);
	put_text(out, "", (long)(ids - out->bytes.length));
	put(out, 8, MADE_UP_ID);
	put_attr(out);
	put(out, 8, ids);
	put(out, 8, 8);
	strbuf_add_bytes(&out->bytes, records->text, records->length);
	put(out, 8, data + records->length + 16);
	put(out, 8, 12);
	put(out, 4, 8);
	put_text(out, "host", 8);
}

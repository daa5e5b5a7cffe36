/* The records that perf adds to a recording with a hardware trace, which the kernel writes to an AUX area. */
#pragma once

#include <linux/perf_event.h>

#include "base/strbuf.h"

enum {
	RECORD_AUXTRACE_INFO = 70, /* u32 trace_kind, u32 0, then u64 words that depend on the kind */
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
};

enum trace_kind {
	TRACE_NONE,
	TRACE_INTEL_PT,
	TRACE_ARM_SPE = 4,
};

/* After its header. `size` bytes of trace follow the record. */
struct trace_chunk {
	u64 size;
	u64 offset;    /* in all that its ring has held */
	u64 reference; /* the hardware's clock, soon after the trace was written */
	u32 ring;
	s32 tid, cpu; /* -1 if the ring is not for one */
	u32 reserved;
};

#define TRACE_CHUNK_RECORD_SIZE (sizeof(struct perf_event_header) + sizeof(struct trace_chunk))

/* After its header: how ticks of the hardware's clock become times, as in struct perf_event_mmap_page. */
struct trace_clock {
	u64 shift, multiplier, zero;
	u64 cycles, mask; /* older files end before these */
	u8 has_zero, is_short;
	u8 reserved[6];
};

static inline u64 trace_clock_time(const struct trace_clock *clock, u64 ticks)
{
	if (clock->is_short)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
	return clock->zero + (u64)((unsigned __int128)ticks * clock->multiplier >> (clock->shift & 63));
}

/* Appends the records that come before any chunk. */
void trace_encode_start(struct strbuf *out, const struct trace_clock *clock, enum trace_kind kind,
			const u64 *words, size_t count);
/* Appends a chunk's record, and returns the room after it for its trace. Both kinds take zeros as padding. */
u8 *trace_encode_chunk(struct strbuf *out, struct trace_chunk chunk);

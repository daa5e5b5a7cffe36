/* Makes records as the kernel would, in our own byte order. */
#pragma once

#include "base/strbuf.h"
#include "records/record.h"

/* Two of the markers that perf adds to the kernel's records; store/perfdata_format.h explains them. */
enum {
	RECORD_FINISHED_ROUND = 68,
	RECORD_FINISHED_INIT = 82,
};

static inline void encode_u32(struct strbuf *out, u32 value)
{
	strbuf_add_bytes(out, &value, sizeof(value));
}

static inline void encode_u64(struct strbuf *out, u64 value)
{
	strbuf_add_bytes(out, &value, sizeof(value));
}

/* With a NUL, and padded to whole words. */
void encode_text(struct strbuf *out, const char *text);
/* Begins a record, and returns its offset for encode_end(). */
size_t encode_start(struct strbuf *out, u32 type, u16 misc);
/* Pads the record and sets its size. False if it is too large for a record, and then it is removed. */
bool encode_end(struct strbuf *out, size_t start);

/*
 * The reverse of record_decode(), for MMAP, MMAP2, COMM, LOST_SAMPLES, KSYMBOL and CGROUP. `attr` says which
 * fields the sample_id has.
 */
void encode_record(struct strbuf *out, const struct record *record, const struct perf_event_attr *attr);

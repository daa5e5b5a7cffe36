/* The records in one file or pipe, in the order in which they were written. Compressed ones are inflated. */
#pragma once

#include <zstd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/strbuf.h"

/* It holds until the next one is read. */
struct perfdata_record {
	const u8 *bytes; /* with the header, as recorded; NULL at the end */
	u32 type;
	u16 misc, size;
	u64 offset;	  /* in its file; if it was compressed, that of the record that held it */
	int fd;		  /* from which it can be read again at `offset`, or -1 */
	u64 payload_size; /* of the data that follow an AUXTRACE or TRACING_DATA record */
};

struct perfdata_buffer {
	u8 *bytes;
	size_t start, end; /* of what is still to be taken */
};

/* Set the first five members, and leave the rest zero. */
struct perfdata_source {
	int fd; /* owned */
	bool seekable;
	bool swap;
	u64 offset; /* of the next byte to be taken */
	u64 end;    /* of the records, or UINT64_MAX for wherever the file ends */

	bool is_cut; /* it ended before `end`, or inside a record */
	struct perfdata_buffer read, inflated;
	u64 payload_left;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer compressed;
	u64 compressed_offset;
	bool may_inflate_more;
	u64 compressed_total, inflated_total;
};

/* A compressed record is given too, and then those that it holds. */
MUST_CHECK struct error *perfdata_source_next(struct perfdata_source *source, struct perfdata_record *out);
/*
 * Appends the last record's payload, which is otherwise skipped, or refuses it if it is too large to hold.
 * The record's bytes are no longer valid.
 */
MUST_CHECK struct error *perfdata_source_payload(struct perfdata_source *source, struct strbuf *out);
/* Whether a pipe's next record has still not begun to arrive after `wait_ms`. */
bool perfdata_source_is_idle(const struct perfdata_source *source, int wait_ms);
/* Frees the buffers, and leaves the file open. */
void perfdata_source_rest(struct perfdata_source *source);

/* gzip in pieces, so that the uncompressed whole is never in memory. */
#pragma once

#include <zlib.h>

#include "base/error.h"
#include "base/strbuf.h"

void gzip_start(z_stream *stream, int level);
/* Appends to `out` whatever is ready. With `last`, that is everything, and the stream is freed. */
void gzip_write(z_stream *stream, const struct strbuf *piece, bool last, struct strbuf *out);

/* Past the first GUNZIP_FREE_BYTES, data may be at most GUNZIP_MAX_RATIO times its compressed size. */
enum {
	GUNZIP_FREE_BYTES = 64 << 20,
	GUNZIP_MAX_RATIO = 256,
};

/* Gives the bytes of a gzipped or plain file in turn. Set `file` and `file_size`, and zero the rest. */
struct gunzip {
	const u8 *file;
	size_t file_size;
	size_t file_offset;
	z_stream stream;
	struct strbuf buffer;
	size_t position; /* in `buffer`, of the first byte that has not been consumed */
	u64 consumed;
	bool ended;
};

bool gzip_has_magic(const u8 *bytes, size_t size);
/* Reads on until `wanted` bytes lie ahead in the buffer, or the file has ended. */
MUST_CHECK struct error *gunzip_fill(struct gunzip *input, size_t wanted);
void gunzip_free(struct gunzip *input);

static inline size_t gunzip_ahead(const struct gunzip *input)
{
	return input->buffer.length - input->position;
}

static inline void gunzip_consume(struct gunzip *input, size_t size)
{
	input->position += size;
	input->consumed += size;
}

#include "store/gzip.h"

enum {
	PIECE_BYTES = 128 * 1024,
	GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* the 16 asks zlib for gzip's framing */
	MEMORY_LEVEL = 8,
};

/* With this allocator, setting up a stream cannot fail. */
static void *allocate(void *unused, unsigned int count, unsigned int size)
{
	return mem_alloc(count, size);
}

static void release(void *unused, void *memory)
{
	free(memory);
}

void gzip_start(z_stream *stream, int level)
{
	*stream = (z_stream){ .zalloc = allocate, .zfree = release };
	deflateInit2(stream, level, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
}

static void offer_room(z_stream *stream, struct strbuf *out)
{
	stream->next_out = (u8 *)strbuf_extend(out, PIECE_BYTES);
	stream->avail_out = PIECE_BYTES;
}

void gzip_write(z_stream *stream, const struct strbuf *piece, bool last, struct strbuf *out)
{
	stream->next_in = (u8 *)piece->text;
	stream->avail_in = piece->length;
	do {
		offer_room(stream, out);
		deflate(stream, last ? Z_FINISH : Z_NO_FLUSH);
		strbuf_truncate(out, out->length - stream->avail_out);
	} while (!stream->avail_out);
	if (last)
		deflateEnd(stream);
}

bool gzip_has_magic(const u8 *bytes, size_t size)
{
	return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

static void copy_piece(struct gunzip *input)
{
	size_t size = MIN((size_t)PIECE_BYTES, input->file_size - input->file_offset);

	strbuf_add_bytes(&input->buffer, input->file + input->file_offset, size);
	input->file_offset += size;
	input->ended = input->file_offset == input->file_size;
}

static struct error *inflate_piece(struct gunzip *input)
{
	z_stream *stream = &input->stream;

	if (!stream->zalloc) {
		*stream = (z_stream){ .zalloc = allocate, .zfree = release };
		inflateInit2(stream, GZIP_WINDOW_BITS);
	}
	stream->next_in = (u8 *)input->file + input->file_offset;
	stream->avail_in = MIN((size_t)UINT32_MAX, input->file_size - input->file_offset);
	offer_room(stream, &input->buffer);
	int status = inflate(stream, Z_NO_FLUSH);

	strbuf_truncate(&input->buffer, input->buffer.length - stream->avail_out);
	input->file_offset = stream->next_in - input->file;
	if (status == Z_BUF_ERROR)
		return error_new(EBADMSG, "it is cut short at offset %zu", input->file_offset);
	if (status != Z_OK && status != Z_STREAM_END)
		return error_new(EBADMSG, "its gzip data is damaged before offset %zu (%s)",
				 input->file_offset, stream->msg ?: "unknown cause");
	if (input->consumed + gunzip_ahead(input) >
	    GUNZIP_FREE_BYTES + (u64)GUNZIP_MAX_RATIO * input->file_offset)
		return error_new(EFBIG,
				 "by offset %zu it inflates past the limit of %d MiB plus %d times its size",
				 input->file_offset, GUNZIP_FREE_BYTES >> 20, GUNZIP_MAX_RATIO);
	if (status == Z_STREAM_END) {
		/* A gzip file may have several members. */
		input->ended = input->file_offset == input->file_size;
		inflateReset(stream);
	}
	return NULL;
}

struct error *gunzip_fill(struct gunzip *input, size_t wanted)
{
	size_t ahead = gunzip_ahead(input);

	if (ahead >= wanted || input->ended)
		return NULL;
	if (ahead)
		memmove(input->buffer.text, input->buffer.text + input->position, ahead);
	strbuf_truncate(&input->buffer, ahead);
	input->position = 0;
	while (input->buffer.length < wanted && !input->ended) {
		if (gzip_has_magic(input->file, input->file_size))
			TRY(inflate_piece(input));
		else
			copy_piece(input);
	}
	return NULL;
}

void gunzip_free(struct gunzip *input)
{
	if (input->stream.zalloc)
		inflateEnd(&input->stream);
	strbuf_free(&input->buffer);
}

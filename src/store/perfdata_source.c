#include "store/perfdata_source.h"

#include <poll.h>
#include <sys/stat.h>

#include "store/perfdata_format.h"

enum {
	BUFFER_SIZE = 256 << 10, /* a record has less than 64 KiB */
	HEADER_SIZE = sizeof(struct perf_event_header),
	PAYLOAD_LIMIT_MIB = 1024,
	/* Copies of a stack that hardly changes shrink a thousandfold. */
	FREE_INFLATED_MIB = 64,
	MAX_RATIO = 4096,
};

static size_t buffered(const struct perfdata_buffer *buffer)
{
	return buffer->end - buffer->start;
}

static void make_room(struct perfdata_buffer *buffer)
{
	buffer->bytes = buffer->bytes ?: mem_resize(NULL, BUFFER_SIZE, 1);
	memmove(buffer->bytes, buffer->bytes + buffer->start, buffered(buffer));
	buffer->end = buffered(buffer);
	buffer->start = 0;
}

/* Reads what has arrived, and sets *has_ended if there is no more. */
static struct error *read_more(struct perfdata_source *source, bool *has_ended)
{
	struct perfdata_buffer *buffer = &source->read;

	make_room(buffer);
	u64 at = source->offset + buffer->end;
	size_t room = MIN(BUFFER_SIZE - buffer->end, source->end - at);
	u8 *into = buffer->bytes + buffer->end;
	ssize_t size = TEMP_FAILURE_RETRY(source->seekable ? pread(source->fd, into, room, (off_t)at)
							   : read(source->fd, into, room));

	if (size < 0)
		return error_system(errno, "at byte %llu", at);
	buffer->end += size;
	*has_ended = !size;
	return NULL;
}

static void take(struct perfdata_source *source, size_t size)
{
	source->read.start += size;
	source->offset += size;
}

/* `out` may be NULL. */
static struct error *pass_payload(struct perfdata_source *source, struct strbuf *out)
{
	struct stat status;

	if (!out && source->seekable && source->payload_left > buffered(&source->read) &&
	    !fstat(source->fd, &status) && (u64)status.st_size >= source->offset &&
	    source->payload_left <= MIN(source->end, (u64)status.st_size) - source->offset) {
		source->offset += MOVE_LEAVING(source->payload_left, 0);
		source->read.start = source->read.end;
	}
	while (source->payload_left && !source->is_cut) {
		size_t size = MIN(source->payload_left, buffered(&source->read));

		if (out)
			strbuf_add_bytes(out, source->read.bytes + source->read.start, size);
		take(source, size);
		source->payload_left -= size;
		if (source->payload_left)
			TRY(read_more(source, &source->is_cut));
	}
	return NULL;
}

struct error *perfdata_source_payload(struct perfdata_source *source, struct strbuf *out)
{
	if (source->payload_left > (u64)PAYLOAD_LIMIT_MIB << 20)
		return error_remedy(
			error_new(EFBIG, "the trace at byte %llu passes the limit of %d MiB for one piece",
				  source->offset, PAYLOAD_LIMIT_MIB),
			"If the file is not damaged, record with a smaller -m.");
	return pass_payload(source, out);
}

/* False unless the buffer starts with a whole record, or with one whose size is impossible. */
static inline bool peek(const struct perfdata_buffer *buffer, bool swap, struct perfdata_record *out)
{
	if (buffered(buffer) < HEADER_SIZE)
		return false;
	struct cursor cursor = { buffer->bytes + buffer->start, HEADER_SIZE, .swap = swap };

	*out = (struct perfdata_record){ .bytes = cursor.bytes, .fd = -1 };
	out->type = cursor_u32(&cursor);
	out->misc = cursor_u16(&cursor);
	out->size = cursor_u16(&cursor);
	return out->size <= buffered(buffer);
}

static struct error *damaged(const struct perfdata_record *record)
{
	return error_new(EBADMSG, "the record at byte %llu is damaged (type %u, size %u)", record->offset,
			 record->type, record->size);
}

static struct error *inflate_more(struct perfdata_source *source)
{
	make_room(&source->inflated);
	ZSTD_outBuffer output = { source->inflated.bytes, BUFFER_SIZE, source->inflated.end };
	size_t result = ZSTD_decompressStream(source->zstd, &output, &source->compressed);

	if (ZSTD_isError(result))
		return error_new(EBADMSG, "the compressed record at byte %llu is damaged: %s",
				 source->compressed_offset, ZSTD_getErrorName(result));
	source->inflated_total += output.pos - source->inflated.end;
	if (source->inflated_total > ((u64)FREE_INFLATED_MIB << 20) + MAX_RATIO * source->compressed_total)
		return error_remedy(
			error_new(EFBIG,
				  "by byte %llu it inflates past the limit of %d MiB plus %d times its size",
				  source->compressed_offset, FREE_INFLATED_MIB, MAX_RATIO),
			"If the file is not damaged, record without -z.");
	source->inflated.end = output.pos;
	source->may_inflate_more =
		source->compressed.pos < source->compressed.size || output.pos == output.size;
	return NULL;
}

/* A record may begin in one compressed record and end in the next. */
static struct error *next_inflated(struct perfdata_source *source, struct perfdata_record *out)
{
	while (!peek(&source->inflated, source->swap, out)) {
		out->bytes = NULL;
		if (!source->may_inflate_more)
			return NULL;
		TRY(inflate_more(source));
	}
	out->offset = source->compressed_offset;
	source->inflated.start += out->size;
	return out->size < HEADER_SIZE ? damaged(out) : NULL;
}

/* Notes what follows the record, or lies in it. */
static struct error *look_inside(struct perfdata_source *source, struct perfdata_record *record)
{
	struct cursor body = { record->bytes, record->size, HEADER_SIZE, .swap = source->swap };

	if (record->type == PERFDATA_TRACING_DATA) {
		source->payload_left = record->payload_size = cursor_u32(&body);
	} else if (record->type == PERFDATA_AUXTRACE) {
		source->payload_left = record->payload_size = cursor_u64(&body);
	} else if (record->type == PERFDATA_COMPRESSED || record->type == PERFDATA_COMPRESSED2) {
		u64 size = record->type == PERFDATA_COMPRESSED ? cursor_left(&body) : cursor_u64(&body);

		source->zstd = source->zstd ?: ZSTD_createDStream();
		source->compressed = (ZSTD_inBuffer){ cursor_take(&body, size), size, 0 };
		source->compressed_offset = record->offset;
		source->compressed_total += record->size;
		source->may_inflate_more = !body.failed && size;
	}
	return body.failed ? damaged(record) : NULL;
}

struct error *perfdata_source_next(struct perfdata_source *source, struct perfdata_record *out)
{
	if (source->zstd) {
		TRY(next_inflated(source, out));
		if (out->bytes)
			return NULL;
	}
	if (source->payload_left)
		TRY(pass_payload(source, NULL));
	for (bool has_ended = false; !peek(&source->read, source->swap, out);) {
		out->bytes = NULL;
		TRY(read_more(source, &has_ended));
		if (has_ended) {
			source->is_cut |= buffered(&source->read) || buffered(&source->inflated) ||
					  (source->end != UINT64_MAX && source->offset < source->end);
			return NULL;
		}
	}
	out->offset = source->offset;
	out->fd = source->seekable ? source->fd : -1;
	if (out->size < HEADER_SIZE)
		return damaged(out);
	take(source, out->size);
	return out->type < PERFDATA_FIRST_TYPE ? NULL : look_inside(source, out);
}

bool perfdata_source_is_idle(const struct perfdata_source *source, int wait_ms)
{
	struct pollfd input = { .fd = source->fd, .events = POLLIN };

	return !source->seekable && !buffered(&source->read) && !buffered(&source->inflated) &&
	       !source->may_inflate_more && poll(&input, 1, wait_ms) == 0;
}

void perfdata_source_rest(struct perfdata_source *source)
{
	free(source->read.bytes);
	free(source->inflated.bytes);
	source->read = source->inflated = (struct perfdata_buffer){ 0 };
	ZSTD_freeDStream(MOVE(source->zstd));
}

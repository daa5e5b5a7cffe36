#include "store/spe_queues.h"

#include <errno.h>

#include "base/file.h"

enum {
	READ_BYTES = 64 << 10,
	RING_LIMIT = 1 << 14,
};

struct stored_chunk {
	int fd;
	u64 offset, size; /* of what is still to be read */
	u64 time;
};

/* The trace of one ring. */
struct spe_queue {
	VEC(struct stored_chunk) chunks;
	size_t current;
	struct strbuf bytes;
	struct cursor unread; /* in `bytes` */
	struct spe_decoder decoder;
	struct spe_operation_at next;
};

static struct error *keep_payload(struct spe_queues *queues, struct perfdata *file,
				  struct stored_chunk *chunk)
{
	AUTO_STRBUF struct strbuf payload = { 0 };

	TRY(perfdata_source_payload(&file->sources.items[file->current], &payload));
	queues->overflow = queues->overflow ?: tmpfile();
	if (!queues->overflow || !file_write_all(fileno(queues->overflow), payload.text, payload.length))
		return error_system(errno, "cannot keep its trace in a temporary file");
	chunk->fd = fileno(queues->overflow);
	chunk->offset = queues->overflow_size;
	chunk->size = payload.length;
	queues->overflow_size += payload.length;
	return NULL;
}

struct error *spe_queues_add(struct spe_queues *queues, struct perfdata *file,
			     const struct perfdata_record *record, u64 time)
{
	struct stored_chunk chunk = { record->fd, record->offset + record->size, record->payload_size, time };
	struct trace_chunk described;

	if (record->size < TRACE_CHUNK_RECORD_SIZE)
		return error_new(EBADMSG, "the AUXTRACE record at offset %llu is too short", record->offset);
	if (queues->by_ring.count > RING_LIMIT)
		return error_remedy(error_new(EFBIG, "its trace passes the limit of %d rings", RING_LIMIT),
				    "If the file is not damaged, trace by CPU, not by thread.");
	memcpy(&described, record->bytes + sizeof(struct perf_event_header), sizeof(described));
	if (chunk.fd < 0)
		TRY(keep_payload(queues, file, &chunk));
	struct map_entry *entry = map_insert(&queues->by_ring, described.ring);
	struct spe_queue *queue = entry->pointer = entry->pointer ?: NEW(struct spe_queue);

	queue->next.tid = described.tid;
	queue->next.cpu = described.cpu;
	vec_push(&queue->chunks, chunk);
	return NULL;
}

/* False at the end of the trace. A file that was cut short ends its last chunk early. */
static bool read_more(struct spe_queue *queue)
{
	size_t kept = cursor_left(&queue->unread);

	if (kept)
		memmove(queue->bytes.text, queue->bytes.text + queue->unread.offset, kept);
	for (; queue->current < queue->chunks.count; queue->current++) {
		struct stored_chunk *chunk = &queue->chunks.items[queue->current];
		size_t wanted = MIN(chunk->size, (u64)READ_BYTES);

		strbuf_truncate(&queue->bytes, kept);
		ssize_t got =
			pread(chunk->fd, strbuf_extend(&queue->bytes, wanted), wanted, (off_t)chunk->offset);

		if (got <= 0)
			continue;
		chunk->offset += got;
		chunk->size -= got;
		queue->unread = cursor_over(queue->bytes.text, kept + got);
		return true;
	}
	queue->decoder.damaged += kept || queue->decoder.open.has_pc;
	return false;
}

static void advance(struct spe_queues *queues, struct spe_queue *queue)
{
	struct spe_operation_at *next = &queue->next;

	while (!spe_decode(&queue->decoder, &queue->unread, &next->record))
		if (!read_more(queue))
			return;
	next->time = next->record.timestamp && queues->clock.multiplier
			     ? trace_clock_time(&queues->clock, next->record.timestamp)
			     : 0;
	order_add(&queues->order, next->time ?: queue->chunks.items[queue->current].time ?: UINT64_MAX, queue);
}

bool spe_queues_take(struct spe_queues *queues, u64 until, struct spe_operation_at *out)
{
	if (!MOVE_LEAVING(queues->started, true))
		map_for_each(entry, &queues->by_ring)
			advance(queues, entry->pointer);
	struct spe_queue *queue = order_take(&queues->order, until);

	if (!queue)
		return false;
	*out = queue->next;
	advance(queues, queue);
	return true;
}

u64 spe_queues_damaged(const struct spe_queues *queues)
{
	u64 damaged = 0;

	map_for_each(entry, &queues->by_ring)
		damaged += ((const struct spe_queue *)entry->pointer)->decoder.damaged;
	return damaged;
}

void spe_queues_free(struct spe_queues *queues)
{
	map_for_each(entry, &queues->by_ring) {
		struct spe_queue *queue = entry->pointer;

		vec_free(&queue->chunks);
		strbuf_free(&queue->bytes);
		free(queue);
	}
	map_free(&queues->by_ring);
	order_free(&queues->order);
	if (queues->overflow)
		fclose(queues->overflow);
}

#include "store/perfdata_trace.h"

#include "records/encode.h"
#include "records/auxtrace.h"

/* The feature is a u64 count, then the offset and the size of each record. */
static void list_chunk(struct strbuf *index, u64 offset)
{
	if (!index->length)
		encode_u64(index, 0);
	encode_u64(index, offset);
	encode_u64(index, TRACE_CHUNK_RECORD_SIZE);
	u64 count = index->length / sizeof(struct perfdata_section);

	memcpy(index->text, &count, sizeof(count));
}

struct error *perfdata_write_trace(struct perfdata_writer *writer, struct perfdata_header *header,
				   const struct strbuf *chunks)
{
	struct trace_chunk chunk;

	if (!chunks->length)
		return NULL;
	TRY(perfdata_writer_flush(writer));
	for (size_t at = 0; at < chunks->length; at += TRACE_CHUNK_RECORD_SIZE + chunk.size) {
		memcpy(&chunk, chunks->text + at + sizeof(struct perf_event_header), sizeof(chunk));
		list_chunk(&header->features[FEATURE_AUXTRACE], perfdata_writer_size(writer) + at);
	}
	return perfdata_write_plain(writer, chunks->text, chunks->length);
}

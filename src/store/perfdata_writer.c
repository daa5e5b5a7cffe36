#include "store/perfdata_writer.h"

#include <zstd.h>

#include "base/file.h"
#include "records/encode.h"
#include "store/perfdata_features.h"

enum {
	BUFFER_SIZE = 64 << 10,
	/* Even if it does not shrink, this much fits in one record. */
	COMPRESSED_PIECE = 60 << 10,
	/* In a pipe, the number after the last feature says that no more follow. */
	END_OF_FEATURES = FEATURE_PMU_CAPS + 1,
};

struct perfdata_writer {
	struct perfdata_destination to;
	const struct perfdata_header *header;
	struct perfdata_file_header layout;
	u64 records_start, size;
	struct strbuf waiting;

	ZSTD_CCtx *zstd;
	struct strbuf compressed;
	u64 uncompressed_size;
};

void perfdata_writer_free(struct perfdata_writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->zstd);
	strbuf_free(&writer->waiting);
	strbuf_free(&writer->compressed);
	free(writer);
}

static struct error *cannot_write(const struct perfdata_writer *writer)
{
	return error_system(errno, "cannot write %s", writer->to.name);
}

static struct error *send_bytes(struct perfdata_writer *writer, const void *bytes, size_t size)
{
	if (!file_write_all(writer->to.fd, bytes, size))
		return cannot_write(writer);
	writer->size += size;
	return NULL;
}

/* perf wants each record to inflate to something, so each is flushed. They are not padded. */
static struct error *compress_piece(struct perfdata_writer *writer, ZSTD_inBuffer input)
{
	struct strbuf *out = &writer->compressed;
	struct perf_event_header header = { .type = PERFDATA_COMPRESSED };
	size_t start = out->length;
	ZSTD_outBuffer output = { strbuf_extend(out, UINT16_MAX), UINT16_MAX, sizeof(header) };
	size_t left = ZSTD_compressStream2(writer->zstd, &output, &input, ZSTD_e_flush);

	if (left)
		return error_new(EIO, "cannot compress %s: %s", writer->to.name, ZSTD_getErrorName(left));
	header.size = output.pos;
	memcpy(output.dst, &header, sizeof(header));
	strbuf_truncate(out, start + output.pos);
	return NULL;
}

static struct error *send_records(struct perfdata_writer *writer, const char *records, size_t size)
{
	if (!writer->zstd)
		return send_bytes(writer, records, size);
	strbuf_truncate(&writer->compressed, 0);
	for (size_t at = 0; at < size; at += COMPRESSED_PIECE)
		TRY(compress_piece(writer,
				   (ZSTD_inBuffer){ records + at, MIN(size - at, COMPRESSED_PIECE), 0 }));
	writer->uncompressed_size += size;
	return send_bytes(writer, writer->compressed.text, writer->compressed.length);
}

struct error *perfdata_writer_flush(struct perfdata_writer *writer)
{
	struct error *err = send_records(writer, writer->waiting.text, writer->waiting.length);

	strbuf_truncate(&writer->waiting, 0);
	return err;
}

struct error *perfdata_write(struct perfdata_writer *writer, const void *records, size_t size)
{
	if (writer->waiting.length + size > BUFFER_SIZE)
		TRY(perfdata_writer_flush(writer));
	if (size > BUFFER_SIZE)
		return send_records(writer, records, size);
	strbuf_add_bytes(&writer->waiting, records, size);
	return NULL;
}

struct error *perfdata_write_plain(struct perfdata_writer *writer, const void *bytes, size_t size)
{
	TRY(perfdata_writer_flush(writer));
	return send_bytes(writer, bytes, size);
}

struct error *perfdata_write_build_id(struct perfdata_writer *writer, const struct perfdata_build_id *entry)
{
	AUTO_STRBUF struct strbuf record = { 0 };

	if (!writer->to.is_pipe)
		return NULL;
	perfdata_put_build_id(&record, entry);
	return perfdata_write_plain(writer, record.text, record.length);
}

static void put_compression(const struct perfdata_writer *writer, struct strbuf *out)
{
	enum {
		VERSION = 0,
		ZSTD = 1
	};
	u64 size = writer->size - writer->records_start;

	encode_u32(out, VERSION);
	encode_u32(out, ZSTD);
	encode_u32(out, writer->to.compression);
	encode_u32(out, size ? (writer->uncompressed_size + size / 2) / size : 0);
	encode_u32(out, UINT16_MAX + 1);
}

/* False if the recording does not have this feature. */
static bool put_feature(const struct perfdata_writer *writer, int feature, struct strbuf *out)
{
	const struct perfdata_header *header = writer->header;

	switch (feature) {
	case FEATURE_EVENT_DESC:
		perfdata_put_events(out, header);
		return true;
	case FEATURE_GROUP_DESC:
		return perfdata_put_groups(out, header);
	case FEATURE_BUILD_ID:
		vec_for_each(entry, &header->build_ids)
			perfdata_put_build_id(out, entry);
		return header->build_ids.count;
	case FEATURE_COMPRESSED:
		if (writer->zstd)
			put_compression(writer, out);
		return writer->zstd;
	case FEATURE_DIR_FORMAT:
	case END_OF_FEATURES:
		return false;
	default:
		strbuf_add_bytes(out, header->features[feature].text, header->features[feature].length);
		return header->features[feature].text;
	}
}

static void put_tracing_record(struct strbuf *out, const struct strbuf *tracing)
{
	size_t start = encode_start(out, PERFDATA_TRACING_DATA, 0);
	size_t padded = roundup(tracing->length, sizeof(u64));

	encode_u32(out, padded);
	encode_end(out, start);
	strbuf_add_bytes(out, tracing->text, tracing->length);
	strbuf_repeat(out, 0, (long)(padded - tracing->length));
}

/* One that is too large for a record is left out. */
static void put_feature_record(const struct perfdata_writer *writer, int feature, struct strbuf *out)
{
	size_t start = encode_start(out, PERFDATA_FEATURE, 0);

	encode_u64(out, feature);
	if (put_feature(writer, feature, out) || feature == END_OF_FEATURES)
		encode_end(out, start);
	else
		strbuf_truncate(out, start);
}

static void put_name_record(struct strbuf *out, const struct perfdata_event *event)
{
	size_t start = encode_start(out, PERFDATA_EVENT_UPDATE, 0);

	encode_u64(out, UPDATE_NAME);
	encode_u64(out, event->ids.items[0]);
	encode_text(out, event->name);
	encode_end(out, start);
}

/* All of the header but the attrs, as records. */
static void put_description(const struct perfdata_writer *writer, struct strbuf *out)
{
	const struct perfdata_header *header = writer->header;

	for (int feature = FEATURE_HOSTNAME; feature <= END_OF_FEATURES; feature++)
		if (feature != FEATURE_AUXTRACE) /* it holds offsets in a file */
			put_feature_record(writer, feature, out);
	if (header->features[FEATURE_TRACING_DATA].length)
		put_tracing_record(out, &header->features[FEATURE_TRACING_DATA]);
	vec_for_each(event, &header->events)
		if (event->ids.count)
			put_name_record(out, event);
	put_feature(writer, FEATURE_BUILD_ID, out);
}

static struct error *put_pipe_start(const struct perfdata_writer *writer, struct strbuf *out)
{
	encode_u64(out, PERFDATA_MAGIC);
	encode_u64(out, sizeof(struct perfdata_pipe_header));
	vec_for_each(event, &writer->header->events) {
		size_t start = encode_start(out, PERFDATA_ATTR, 0);

		perfdata_put_attr(out, event);
		strbuf_add_bytes(out, event->ids.items, event->ids.count * sizeof(u64));
		if (!encode_end(out, start))
			return error_remedy(error_new(E2BIG, "%s has %zu counters, too many for a pipe",
						      event->name, event->ids.count),
					    "Write to a file.");
	}
	return NULL;
}

static void put_file_start(struct perfdata_writer *writer, struct strbuf *out)
{
	struct perfdata_file_header *layout = &writer->layout;
	struct perfdata_section ids = { .offset = sizeof(*layout) };

	*layout = (struct perfdata_file_header){ .magic = PERFDATA_MAGIC,
						 .size = sizeof(*layout),
						 .attr_size = sizeof(struct perf_event_attr) + sizeof(ids) };
	strbuf_extend(out, sizeof(*layout));
	vec_for_each(event, &writer->header->events)
		strbuf_add_bytes(out, event->ids.items, event->ids.count * sizeof(u64));
	layout->attrs =
		(struct perfdata_section){ out->length, writer->header->events.count * layout->attr_size };
	vec_for_each(event, &writer->header->events) {
		ids = (struct perfdata_section){ ids.offset + ids.size, event->ids.count * sizeof(u64) };
		perfdata_put_attr(out, event);
		strbuf_add_bytes(out, &ids, sizeof(ids));
	}
	layout->data.offset = out->length;
	memcpy(out->text, layout, sizeof(*layout));
}

/*
 * A file's features come after its records, so a kill would leave it without event names and tracepoint
 * formats. Until it is finished, its data therefore starts with them as a pipe's does.
 */
struct error *perfdata_writer_open(struct perfdata_destination destination,
				   const struct perfdata_header *header, struct perfdata_writer **out)
{
	AUTO(perfdata_writer_free) struct perfdata_writer *writer = NEW(struct perfdata_writer);
	AUTO_STRBUF struct strbuf start = { 0 };

	*writer = (struct perfdata_writer){ .to = destination, .header = header };
	if (destination.compression) {
		writer->zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, destination.compression);
	}
	if (destination.is_pipe)
		TRY(put_pipe_start(writer, &start));
	else
		put_file_start(writer, &start);
	put_description(writer, &start);
	TRY(send_bytes(writer, start.text, start.length));
	writer->records_start = writer->size;
	*out = MOVE(writer);
	return NULL;
}

static struct error *send_features(struct perfdata_writer *writer)
{
	AUTO_VEC VEC(struct perfdata_section) table = { 0 };
	AUTO_STRBUF struct strbuf contents = { 0 };

	for (int feature = FEATURE_TRACING_DATA; feature < PERFDATA_FEATURE_BITS; feature++) {
		size_t start = contents.length;

		if (!put_feature(writer, feature, &contents))
			continue;
		vec_push(&table, (struct perfdata_section){ start, contents.length - start });
		writer->layout.features[feature / 64] |= 1ULL << feature % 64;
	}
	size_t table_size = table.count * sizeof(*table.items);

	vec_for_each(section, &table)
		section->offset += writer->size + table_size;
	TRY(send_bytes(writer, table.items, table_size));
	return send_bytes(writer, contents.text, contents.length);
}

struct error *perfdata_writer_finish(struct perfdata_writer *writer)
{
	const struct perf_event_header round = { .type = PERFDATA_FINISHED_ROUND, .size = sizeof(round) };
	struct perfdata_file_header *layout = &writer->layout;

	TRY(perfdata_writer_flush(writer));
	if (writer->to.is_pipe)
		return NULL;
	/* Data of size 0 would mean that it was cut short. */
	if (writer->size == writer->records_start)
		TRY(send_bytes(writer, &round, sizeof(round)));
	layout->data =
		(struct perfdata_section){ writer->records_start, writer->size - writer->records_start };
	struct error *err = send_features(writer);

	/* What was written of the features would be read as records. */
	if (err && ftruncate(writer->to.fd, (off_t)(layout->data.offset + layout->data.size)))
		return err;
	if (!err && pwrite(writer->to.fd, layout, sizeof(*layout), 0) != sizeof(*layout))
		return cannot_write(writer);
	return err;
}

u64 perfdata_writer_size(const struct perfdata_writer *writer)
{
	return writer->size;
}

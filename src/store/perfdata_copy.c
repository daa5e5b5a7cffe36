#include "store/perfdata_copy.h"

#include "records/encode.h"

struct error *perfdata_copy_list(struct perfdata_copy *copy, const struct perfdata_build_id *entry)
{
	AUTO_FREE char *key = mem_format("%u %s", entry->cpumode, entry->path);

	if (intern_string(&copy->listed, key) < copy->header.build_ids.count)
		return NULL;
	vec_push(&copy->header.build_ids,
		 (struct perfdata_build_id){ mem_string(entry->path), entry->id, entry->cpumode });
	return copy->writer ? perfdata_write_build_id(copy->writer, entry) : NULL;
}

static struct error *copy_build_ids(struct perfdata_copy *copy)
{
	const struct perfdata_header *original = &copy->from->header;

	while (copy->copied_ids < original->build_ids.count)
		TRY(perfdata_copy_list(copy, &original->build_ids.items[copy->copied_ids++]));
	return NULL;
}

/* The original grows and moves while it is read. */
static struct error *borrow_header(struct perfdata_copy *copy)
{
	struct perfdata_header header = copy->from->header;

	header.build_ids = copy->header.build_ids;
	copy->header = header;
	return copy_build_ids(copy);
}

/* As late as it can be, since a recording that was cut short starts with its features. */
static struct error *start(struct perfdata_copy *copy)
{
	TRY(borrow_header(copy));
	return perfdata_writer_open(copy->to, &copy->header, &copy->writer);
}

struct error *perfdata_copy_write(struct perfdata_copy *copy, const void *records, size_t size)
{
	if (!copy->writer)
		TRY(start(copy));
	return perfdata_write(copy->writer, records, size);
}

static struct error *copy_trace(struct perfdata_copy *copy, const struct perfdata_record *record)
{
	struct perfdata_source *source = &copy->from->sources.items[copy->from->current];
	AUTO_STRBUF struct strbuf bytes = { 0 };

	strbuf_add_bytes(&bytes, record->bytes, record->size);
	TRY(perfdata_source_payload(source, &bytes));
	if (source->is_cut)
		return NULL;
	if (!copy->writer)
		TRY(start(copy));
	TRY(perfdata_write_plain(copy->writer, bytes.text, bytes.length));
	vec_push(&copy->traces, (struct perfdata_section){ perfdata_writer_size(copy->writer) - bytes.length,
							   record->size });
	return NULL;
}

struct error *perfdata_copy_own_record(struct perfdata_copy *copy, const struct perfdata_record *record)
{
	struct cursor body = perfdata_body(copy->from, record);

	switch (record->type) {
	case PERFDATA_ATTR:
		if (copy->writer && copy->header.events.count < copy->from->header.events.count)
			return error_new(ENOTSUP, "%s adds an event after its first records",
					 copy->from->name);
		return NULL;
	case PERFDATA_FEATURE:
	case PERFDATA_TRACING_DATA:
	case PERFDATA_COMPRESSED:
	case PERFDATA_COMPRESSED2:
		return NULL;
	case PERFDATA_BUILD_ID:
		return copy_build_ids(copy);
	case PERFDATA_AUXTRACE:
		return copy_trace(copy, record);
	case PERFDATA_EVENT_UPDATE:
		if (!copy->writer && cursor_u64(&body) == UPDATE_NAME)
			return NULL;
		/* fall through */
	default:
		return perfdata_copy_write(copy, record->bytes, record->size);
	}
}

struct error *perfdata_copy_finish(struct perfdata_copy *copy)
{
	AUTO_STRBUF struct strbuf index = { 0 };

	TRY(copy->writer ? borrow_header(copy) : start(copy));
	if (copy->traces.count || copy->header.features[FEATURE_AUXTRACE].text) {
		encode_u64(&index, copy->traces.count);
		strbuf_add_bytes(&index, copy->traces.items,
				 copy->traces.count * sizeof(*copy->traces.items));
		copy->header.features[FEATURE_AUXTRACE] = index;
	}
	return perfdata_writer_finish(copy->writer);
}

void perfdata_copy_free(struct perfdata_copy *copy)
{
	perfdata_writer_free(copy->writer);
	vec_for_each(entry, &copy->header.build_ids)
		free(entry->path);
	vec_free(&copy->header.build_ids);
	intern_free(&copy->listed);
	vec_free(&copy->traces);
}

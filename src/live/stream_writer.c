#include "live/stream_writer.h"

#include "records/encode.h"
#include "records/kernel_records.h"
#include "store/perfdata_features.h"
#include "store/perfdata_trace.h"
#include "sym/kernel.h"

static void add_events(struct perfdata_header *header, const struct event_list *list,
		       const struct sampling *sampling, int cpus)
{
	for (size_t i = 0; i < list->events.count; i++) {
		const struct event *event = &list->events.items[i];
		struct perfdata_event *stored = vec_extend(&header->events, 1);

		*stored = (struct perfdata_event){ .attr = sampling_attr(sampling, i),
						   .name = mem_string(event->name),
						   .leader = event->leader,
						   .group_name = mem_string_or_null(event->group_name) };
		for (int cpu = 0; cpu < cpus; cpu++)
			vec_push(&stored->ids, stream_id(i, list->events.count, cpu));
	}
}

struct error *stream_writer_describe(struct stream_writer *writer, const struct sampler_request *request,
				     const struct sampling *sampling, struct dsos *dsos, char **argv)
{
	const struct event_list *list = request->events;
	bool reads_values = false;
	struct cpuset possible;

	TRY(cpuset_of_machine("possible", &possible));
	writer->options = &request->options;
	writer->lost = NEW_ARRAY(u64, list->events.count);
	vec_for_each(event, &list->events)
		reads_values |= event->sample_read;
	add_events(&writer->header, list, sampling, reads_values ? cpuset_end(&possible) : 1);
	writer->kernel = sampling_takes_kernel(request) ? dsos_kernel(dsos) : NULL;
	perfdata_add_machine(&writer->header, argv);
	if (sampling_clock(writer->options) != PERF_CLOCK)
		perfdata_add_clock(&writer->header, sampling_clock(writer->options));
	if (writer->options->branches)
		strbuf_extend(&writer->header.features[FEATURE_BRANCH_STACK], 0);
	return perfdata_add_tracing(&writer->header);
}

void stream_writer_free(struct stream_writer *writer)
{
	perfdata_writer_free(writer->file);
	perfdata_header_free(&writer->header);
	dso_release(writer->kernel);
	free(writer->lost);
}

static struct error *add_build_id(struct stream_writer *writer, const char *path, struct build_id id,
				  u16 cpumode)
{
	vec_push(&writer->header.build_ids, (struct perfdata_build_id){ mem_string(path), id, cpumode });
	return perfdata_write_build_id(writer->file, &vec_last(&writer->header.build_ids));
}

struct encoder {
	struct strbuf records;
	const struct perfdata_event *event;
};

static void encode(void *context, const struct record *record)
{
	struct encoder *encoder = context;
	struct record own = *record;

	own.id = encoder->event->ids.items[0];
	encode_record(&encoder->records, &own, &encoder->event->attr);
}

/* Takes `records` over. */
static struct error *write_encoded(struct stream_writer *writer, struct strbuf records)
{
	struct error *err = perfdata_write(writer->file, records.text, records.length);

	strbuf_free(&records);
	return err;
}

/* Here, and not with the tasks, so that the command does not wait for kallsyms to be read. */
static struct error *write_kernel(struct stream_writer *writer)
{
	struct encoder encoder = { .event = writer->header.events.items };
	struct build_id id = kernel_running_id();

	if (id.size && !writer->options->stream.no_build_ids)
		TRY(add_build_id(writer, KERNEL_OBJECT, id, PERF_RECORD_MISC_KERNEL));
	kernel_records_make(writer->kernel, writer->options->build_id_mmap, encode, &encoder);
	return write_encoded(writer, encoder.records);
}

struct error *stream_writer_begin(struct stream_writer *writer, struct perfdata_destination to)
{
	TRY(perfdata_writer_open(to, &writer->header, &writer->file));
	return writer->kernel ? write_kernel(writer) : NULL;
}

struct error *stream_writer_add_piece(struct stream_writer *writer, const struct stream_piece *piece)
{
	vec_for_each(file, &piece->files)
		if (file->path)
			TRY(add_build_id(writer, file->path, *dso_id(file->dso), PERF_RECORD_MISC_USER));
	TRY(perfdata_write(writer->file, piece->records.text, piece->records.length));
	TRY(perfdata_write_trace(writer->file, &writer->header, &piece->trace));
	sample_span_widen(&writer->span, piece->span);
	return NULL;
}

struct error *stream_writer_add_flight(struct stream_writer *writer, const struct flight *flight)
{
	AUTO_INTERN struct intern listed = { 0 };

	vec_for_each(leg, &flight->legs) {
		size_t skipped = leg == flight->legs.items ? 0 : leg->prelude;

		vec_for_each(entry, &leg->build_ids) {
			size_t known = listed.keys.count;

			if (intern_string(&listed, entry->path) == known)
				TRY(add_build_id(writer, entry->path, entry->id, entry->cpumode));
		}
		TRY(perfdata_write(writer->file, leg->records.text + skipped, leg->records.length - skipped));
		sample_span_widen(&writer->span, leg->span);
	}
	return NULL;
}

/* The kernel's own LOST records cannot tell apart the events of one ring. */
static struct strbuf encode_losses(struct stream_writer *writer, const struct profile *books, bool even_none)
{
	struct encoder encoder = { 0 };

	for (size_t i = 0; i < writer->header.events.count; i++) {
		u64 lost = books->events.items[i].lost[LOSS_RING_FULL];

		encoder.event = &writer->header.events.items[i];
		if (lost > writer->lost[i] || (lost && even_none))
			encode(&encoder, &(struct record){ .type = PERF_RECORD_LOST_SAMPLES,
							   .lost = lost - writer->lost[i] });
		writer->lost[i] = lost;
	}
	return encoder.records;
}

struct strbuf stream_writer_encode_losses(struct stream_writer *writer, const struct profile *books)
{
	return encode_losses(writer, books, false);
}

struct error *stream_writer_close_books(struct stream_writer *writer, const struct profile *books)
{
	return write_encoded(writer, encode_losses(writer, books, true));
}

struct error *stream_writer_add_losses(struct stream_writer *writer, const struct profile *books)
{
	TRY(write_encoded(writer, stream_writer_encode_losses(writer, books)));
	return perfdata_writer_flush(writer->file);
}

/* Percentages in --time are of this span. */
static struct error *finish_with_times(struct stream_writer *writer)
{
	struct strbuf *span = &writer->header.features[FEATURE_SAMPLE_TIME];

	if (writer->span.last) {
		encode_u64(span, MOVE_LEAVING(writer->span.first, 0));
		encode_u64(span, MOVE_LEAVING(writer->span.last, 0));
	}
	struct error *err = perfdata_writer_finish(writer->file);

	strbuf_free(span);
	return err;
}

struct error *stream_writer_end(struct stream_writer *writer)
{
	TRY(finish_with_times(writer));
	writer->finished_bytes += perfdata_writer_size(writer->file);
	perfdata_writer_free(MOVE(writer->file));
	strbuf_free(&writer->header.features[FEATURE_AUXTRACE]);
	while (writer->header.build_ids.count)
		free(writer->header.build_ids.items[--writer->header.build_ids.count].path);
	return NULL;
}

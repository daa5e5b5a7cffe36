#include "live/record_stream.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/signals.h"
#include "base/text.h"
#include "live/perfdata_output.h"
#include "live/record_flight.h"
#include "live/record_series.h"
#include "live/record_status.h"
#include "records/encode.h"
#include "records/kernel_records.h"
#include "store/perfdata_features.h"
#include "store/perfdata_trace.h"
#include "store/perfdata_writer.h"
#include "sym/kcore.h"
#include "sym/kernel.h"

enum {
	FLIGHT_BYTES_A_CPU = 512 << 10 /* without -m, as in perf */
};

struct record_stream {
	struct stream_plan plan;
	struct stream_queue queue;
	struct perfdata_output output;
	char *path; /* of the file of records */
	struct record_series series;
	int signal_fd;

	const struct sampler_request *request;
	struct dso *kernel; /* NULL if no event samples it */
	struct perfdata_header header;
	struct perfdata_writer *writer; /* NULL between files */
	VEC(struct dso *) jits;		/* whose maps and jitdumps may still grow */
	struct sample_span span;	/* of this file */
	struct flight flight;		/* has a capacity with --overwrite */
	bool cut_asked, has_failed;
	u64 *lost; /* by event: what has been written of its losses */
	u64 size;  /* of the finished files */
};

/* An earlier recording in a file of that name moves aside, as it would for another file. */
static struct error *make_folder(const struct stream_plan *plan)
{
	AUTO_FREE char *old = mem_format("%s.old", plan->output);
	struct stat status;

	if (text_equal(plan->output, "-") || output_switch_is_on(&plan->switch_output))
		return error_new(EINVAL,
				 "--kcore writes one folder, so it cannot go with -o - or --switch-output");
	TRY(kcore_check());
	if (lstat(plan->output, &status) == 0 && S_ISREG(status.st_mode) && rename(plan->output, old))
		return error_system(errno, "cannot move %s to %s", plan->output, old);
	return mkdir(plan->output, S_IRWXU) && errno != EEXIST
		       ? error_system(errno, "cannot create %s", plan->output)
		       : NULL;
}

struct error *record_stream_open(struct stream_plan plan, struct record_stream **out)
{
	struct record_stream *stream = *out = NEW(struct record_stream);

	stream->plan = plan;
	stream->signal_fd = -1;
	stream->series.keep = plan.switch_output.keep;
	TRY(stream_queue_open(&stream->queue));
	if (plan.kcore)
		TRY(make_folder(&plan));
	stream->path = mem_format(plan.kcore ? "%s/" PERFDATA_DIRECTORY_FILE : "%s", plan.output);
	TRY(perfdata_output_open(&stream->output, stream->path));
	stream->output.to.compression = plan.compression;
	if (output_switch_is_on(&plan.switch_output) && !stream->output.file.real_path)
		return error_new(EINVAL, "--switch-output needs an ordinary file, and %s is none",
				 stream->output.to.name);
	return NULL;
}

void record_stream_close(struct record_stream *stream)
{
	if (!stream)
		return;
	perfdata_writer_free(stream->writer);
	perfdata_header_free(&stream->header);
	stream_queue_close(&stream->queue);
	flight_clear(&stream->flight);
	record_series_free(&stream->series);
	perfdata_output_close(&stream->output);
	close_fd(&stream->signal_fd);
	dso_release(stream->kernel);
	vec_for_each(jit, &stream->jits)
		dso_release(*jit);
	vec_free(&stream->jits);
	free(stream->path);
	free(stream->lost);
	free(stream);
}

struct stream_queue *record_stream_queue(struct record_stream *stream)
{
	return &stream->queue;
}

static struct error *on_switch(void *context)
{
	struct record_stream *stream = context;

	if (stream->signal_fd < 0 || signals_take(stream->signal_fd))
		stream_queue_ask_cut(&stream->queue, CUT_FILE);
	return NULL;
}

struct error *record_stream_watch(struct record_stream *stream, struct loop *loop)
{
	const struct output_switch *when = &stream->plan.switch_output;

	if (when->ns)
		loop_timer(loop, when->ns, when->ns, on_switch, stream);
	if (!when->on_signal)
		return NULL;
	TRY(signals_open((int[]){ SIGUSR2, 0 }, &stream->signal_fd));
	loop_watch(loop, stream->signal_fd, on_switch, stream);
	return NULL;
}

static void add_event(struct record_stream *stream, const struct sampling *sampling, size_t index, int cpus)
{
	const struct event_list *list = stream->request->events;
	const struct event *event = &list->events.items[index];
	struct perfdata_event *stored = vec_extend(&stream->header.events, 1);

	*stored = (struct perfdata_event){ .attr = sampling_attr(sampling, index),
					   .name = mem_string(event->name),
					   .leader = event->leader,
					   .group_name =
						   event->group_name ? mem_string(event->group_name) : NULL };
	for (int cpu = 0; cpu < cpus; cpu++)
		vec_push(&stored->ids, stream_id(index, list->events.count, cpu));
}

struct error *record_stream_describe(struct record_stream *stream, const struct sampler_request *request,
				     const struct sampling *sampling, struct dsos *dsos)
{
	const struct event_list *list = request->events;
	bool reads_values = false;
	struct cpuset possible;

	TRY(cpuset_of_machine("possible", &possible));
	stream->request = request;
	stream->lost = NEW_ARRAY(u64, list->events.count);
	vec_for_each(event, &list->events)
		reads_values |= event->sample_read;
	for (size_t event = 0; event < list->events.count; event++)
		add_event(stream, sampling, event, reads_values ? cpuset_end(&possible) : 1);
	if (request->options.stream.overwrite)
		stream->flight.capacity =
			(request->options.ring_bytes ?: FLIGHT_BYTES_A_CPU) *
			MIN(cpuset_count(&request->target->cpus), sysconf(_SC_NPROCESSORS_ONLN));
	stream->kernel = sampling_takes_kernel(request) ? dsos_kernel(dsos) : NULL;
	perfdata_add_machine(&stream->header, stream->plan.argv);
	if (sampling_clock(&request->options) != PERF_CLOCK)
		perfdata_add_clock(&stream->header, sampling_clock(&request->options));
	if (request->options.branches)
		strbuf_extend(&stream->header.features[FEATURE_BRANCH_STACK], 0);
	return perfdata_add_tracing(&stream->header);
}

static struct error *add_build_id(struct record_stream *stream, const char *path, struct build_id id,
				  u16 cpumode)
{
	vec_push(&stream->header.build_ids, (struct perfdata_build_id){ mem_string(path), id, cpumode });
	return perfdata_write_build_id(stream->writer, &vec_last(&stream->header.build_ids));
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

static struct error *write_encoded(struct record_stream *stream, struct encoder *encoder)
{
	struct error *err = perfdata_write(stream->writer, encoder->records.text, encoder->records.length);

	strbuf_free(&encoder->records);
	return err;
}

/* Here, and not with the tasks, so that the command does not wait for kallsyms to be read. */
static struct error *write_kernel(struct record_stream *stream)
{
	const struct sampling_options *options = &stream->request->options;
	struct encoder encoder = { .event = stream->header.events.items };
	struct build_id id = kernel_running_id();

	if (id.size && !options->stream.no_build_ids)
		TRY(add_build_id(stream, KERNEL_OBJECT, id, PERF_RECORD_MISC_KERNEL));
	kernel_records_make(stream->kernel, options->build_id_mmap, encode, &encoder);
	return write_encoded(stream, &encoder);
}

static struct error *begin_file(struct record_stream *stream)
{
	if (stream->writer)
		return NULL;
	TRY(perfdata_output_create(&stream->output));
	TRY(perfdata_writer_open(stream->output.to, &stream->header, &stream->writer));
	return stream->kernel ? write_kernel(stream) : NULL;
}

/* A container's perf map or jitdump goes with it, so it is copied when its process or the file ends. */
static void keep_jit_names(struct record_stream *stream, bool file_ends)
{
	vec_for_each(jit, &stream->jits) {
		if (!file_ends && dso_is_shared(*jit))
			continue;
		dso_keep_jit(*jit);
		dso_release(MOVE(*jit));
	}
	vec_remove_value(&stream->jits, NULL);
}

/* Percentages in --time are of this span. */
static struct error *finish_with_times(struct record_stream *stream)
{
	struct strbuf *span = &stream->header.features[FEATURE_SAMPLE_TIME];

	if (stream->span.last) {
		encode_u64(span, MOVE_LEAVING(stream->span.first, 0));
		encode_u64(span, MOVE_LEAVING(stream->span.last, 0));
	}
	struct error *err = perfdata_writer_finish(stream->writer);

	strbuf_free(span);
	return err;
}

static struct error *end_file(struct record_stream *stream)
{
	keep_jit_names(stream, true);
	TRY(finish_with_times(stream));
	stream->size += perfdata_writer_size(stream->writer);
	stream->cut_asked = false;
	perfdata_writer_free(MOVE(stream->writer));
	strbuf_free(&stream->header.features[FEATURE_AUXTRACE]);
	while (stream->header.build_ids.count)
		free(stream->header.build_ids.items[--stream->header.build_ids.count].path);
	/* Network file systems report a full disk only now. */
	if (close(MOVE_FD(stream->output.to.fd)))
		return error_system(errno, "cannot write %s", stream->output.to.name);
	return output_switch_is_on(&stream->plan.switch_output)
		       ? record_series_add(&stream->series, stream->output.file.real_path)
		       : NULL;
}

static void keep_files(struct record_stream *stream, const struct stream_piece *piece)
{
	vec_for_each(file, &piece->files) {
		if (dso_kind(file->dso) == DSO_JIT)
			vec_push(&stream->jits, dso_hold(file->dso));
		else
			dso_keep(file->dso);
	}
}

static struct error *write_piece(struct record_stream *stream, const struct stream_piece *piece)
{
	u64 size_limit = stream->plan.switch_output.bytes;

	TRY(begin_file(stream));
	vec_for_each(file, &piece->files)
		if (file->path)
			TRY(add_build_id(stream, file->path, *dso_id(file->dso), PERF_RECORD_MISC_USER));
	TRY(perfdata_write(stream->writer, piece->records.text, piece->records.length));
	TRY(perfdata_write_trace(stream->writer, &stream->header, &piece->trace));
	sample_span_widen(&stream->span, piece->span);
	if (piece->cuts)
		return end_file(stream);
	if (size_limit && perfdata_writer_size(stream->writer) >= size_limit &&
	    !MOVE_LEAVING(stream->cut_asked, true))
		stream_queue_ask_cut(&stream->queue, CUT_FILE);
	return NULL;
}

static struct error *write_flight(struct record_stream *stream)
{
	AUTO_INTERN struct intern listed = { 0 };

	TRY(begin_file(stream));
	vec_for_each(leg, &stream->flight.legs) {
		size_t skipped = leg == stream->flight.legs.items ? 0 : leg->prelude;

		vec_for_each(entry, &leg->build_ids) {
			size_t known = listed.keys.count;

			if (intern_string(&listed, entry->path) == known)
				TRY(add_build_id(stream, entry->path, entry->id, entry->cpumode));
		}
		TRY(perfdata_write(stream->writer, leg->records.text + skipped,
				   leg->records.length - skipped));
		sample_span_widen(&stream->span, leg->span);
	}
	flight_clear(&stream->flight);
	return NULL;
}

static struct error *hold_piece(struct record_stream *stream, const struct stream_piece *piece)
{
	bool is_full = flight_add(&stream->flight, piece);

	if (piece->cuts)
		stream->cut_asked = false;
	else if (is_full && !MOVE_LEAVING(stream->cut_asked, true))
		stream_queue_ask_cut(&stream->queue, CUT_LEG);
	return piece->cuts & CUT_FILE ? write_flight(stream) ?: end_file(stream) : NULL;
}

/* The kernel's own LOST records cannot tell apart the events of one ring. */
static struct encoder encode_losses(struct record_stream *stream, const struct profile *books)
{
	struct encoder encoder = { 0 };

	for (size_t i = 0; i < stream->header.events.count; i++) {
		u64 lost = books->events.items[i].lost[LOSS_RING_FULL];

		encoder.event = &stream->header.events.items[i];
		if (lost > stream->lost[i])
			encode(&encoder, &(struct record){ .type = PERF_RECORD_LOST_SAMPLES,
							   .lost = lost - stream->lost[i] });
		stream->lost[i] = lost;
	}
	return encoder;
}

static struct error *write_losses(struct record_stream *stream, const struct profile *books)
{
	TRY(begin_file(stream));
	struct encoder encoder = encode_losses(stream, books);

	TRY(write_encoded(stream, &encoder));
	return perfdata_writer_flush(stream->writer);
}

/* They are forgotten with the leg in which they were noticed. */
static void hold_losses(struct record_stream *stream, const struct profile *books)
{
	if (!stream->flight.legs.count)
		return;
	struct stream_piece piece = { .records = encode_losses(stream, books).records };

	flight_add(&stream->flight, &piece);
	stream_piece_free(&piece);
}

static struct error *write_waiting(struct record_stream *stream, const struct profile *books)
{
	AUTO_VEC stream_pieces pieces = stream_queue_take(&stream->queue);
	struct error *err = NULL;

	vec_for_each(piece, &pieces) {
		keep_files(stream, piece);
		err = err ?: (stream->flight.capacity ? hold_piece : write_piece)(stream, piece);
		stream_queue_release(&stream->queue, piece);
	}
	TRY(err);
	keep_jit_names(stream, false);
	if (!stream->flight.capacity)
		return write_losses(stream, books);
	hold_losses(stream, books);
	return NULL;
}

struct error *record_stream_write(struct record_stream *stream, const struct profile *books)
{
	struct error *err = stream->has_failed ? NULL : write_waiting(stream, books);

	stream->has_failed |= err != NULL;
	if (err && stream->writer && !stream->output.to.is_pipe)
		return error_remedy(err, "`tally report` reads it up to its last whole record.");
	return err;
}

struct error *record_stream_finish(struct record_stream *stream, const struct profile *books)
{
	TRY(record_stream_write(stream, books));
	if (stream->has_failed)
		return NULL;
	if (stream->flight.capacity)
		TRY(write_flight(stream));
	TRY(end_file(stream));
	AUTO_FREE char *code = mem_format("%s/kcore_dir", stream->plan.output);

	return stream->plan.kcore ? kcore_copy(code) : NULL;
}

void record_stream_summary(const struct record_stream *stream, struct strbuf *out)
{
	strbuf_add(out, stream->flight.capacity ? "the latest " : "");
	record_status_size(stream->size, out);
	strbuf_format(out, " to %s%s", stream->output.to.name,
		      stream->series.last_stamp ? ".<timestamp>" : "");
}

#include "live/record_stream.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/signals.h"
#include "base/text.h"
#include "live/perfdata_output.h"
#include "live/record_flight.h"
#include "live/record_series.h"
#include "live/record_status.h"
#include "live/stream_writer.h"
#include "sym/kcore.h"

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
	int full_fd; /* the writer's word that the file has reached its size */
	const struct run *run;
	struct sampling *sampling;
	struct builder *builder;
	const struct profile *books; /* the builder's */

	struct stream_writer writer;
	VEC(struct dso *) jits; /* whose maps and jitdumps may still grow */
	struct flight flight;	/* has a capacity with --overwrite */
	bool cut_asked, has_failed;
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
	stream->signal_fd = stream->full_fd = -1;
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
	stream_writer_free(&stream->writer);
	stream_queue_close(&stream->queue);
	flight_clear(&stream->flight);
	record_series_free(&stream->series);
	perfdata_output_close(&stream->output);
	close_fd(&stream->signal_fd);
	close_fd(&stream->full_fd);
	vec_for_each(jit, &stream->jits)
		dso_release(*jit);
	vec_free(&stream->jits);
	free(stream->path);
	free(stream);
}

struct stream_queue *record_stream_queue(struct record_stream *stream)
{
	return &stream->queue;
}

/* The books are read before the cut, so that a file has its own losses, and the cut follows at once. */
static struct error *switch_file(void *context)
{
	struct record_stream *stream = context;

	if (stream->run->delaying)
		return NULL;
	TRY(sampling_flush(stream->sampling));
	stream_queue_ask_cut(&stream->queue, CUT_FILE);
	return sampling_flush(stream->sampling);
}

static struct error *on_signal(void *context)
{
	struct record_stream *stream = context;

	return signals_take(stream->signal_fd) ? switch_file(stream) : NULL;
}

static struct error *on_full(void *context)
{
	struct record_stream *stream = context;
	eventfd_t count;

	eventfd_read(stream->full_fd, &count);
	return switch_file(stream);
}

struct error *record_stream_watch(struct record_stream *stream, struct run *run)
{
	const struct output_switch *when = &stream->plan.switch_output;

	stream->run = run;
	if (when->ns)
		loop_timer(&run->loop, when->ns, when->ns, switch_file, stream);
	if (when->bytes) {
		stream->full_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (stream->full_fd < 0)
			return error_system(errno, "cannot make an eventfd");
		loop_watch(&run->loop, stream->full_fd, on_full, stream);
	}
	if (!when->on_signal)
		return NULL;
	TRY(signals_open((int[]){ SIGUSR2, 0 }, &stream->signal_fd));
	loop_watch(&run->loop, stream->signal_fd, on_signal, stream);
	return NULL;
}

struct error *record_stream_describe(struct record_stream *stream, const struct sampler_request *request,
				     struct sampling *sampling, struct builder *builder,
				     const struct profile *books, struct dsos *dsos)
{
	stream->books = books;
	stream->sampling = sampling;
	stream->builder = builder;
	if (request->options.stream.overwrite)
		stream->flight.capacity =
			(request->options.ring_bytes ?: FLIGHT_BYTES_A_CPU) *
			MIN(cpuset_count(&request->target->cpus), sysconf(_SC_NPROCESSORS_ONLN));
	return stream_writer_describe(&stream->writer, request, sampling, dsos, stream->plan.argv);
}

static struct error *begin_file(struct record_stream *stream)
{
	if (stream->writer.file)
		return NULL;
	TRY(perfdata_output_create(&stream->output));
	return stream_writer_begin(&stream->writer, stream->output.to);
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

static struct error *end_file(struct record_stream *stream)
{
	keep_jit_names(stream, true);
	if (output_switch_is_on(&stream->plan.switch_output)) {
		sampling_collect(stream->sampling, stream->builder);
		TRY(stream_writer_close_books(&stream->writer, stream->books));
	}
	TRY(stream_writer_end(&stream->writer));
	stream->cut_asked = false;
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
	TRY(stream_writer_add_piece(&stream->writer, piece));
	if (piece->cuts)
		return end_file(stream);
	if (size_limit && perfdata_writer_size(stream->writer.file) >= size_limit &&
	    !MOVE_LEAVING(stream->cut_asked, true))
		eventfd_write(stream->full_fd, 1);
	return NULL;
}

static struct error *write_flight(struct record_stream *stream)
{
	TRY(begin_file(stream));
	TRY(stream_writer_add_flight(&stream->writer, &stream->flight));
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

/* They are forgotten with the leg in which they were noticed. */
static void hold_losses(struct record_stream *stream)
{
	if (!stream->flight.legs.count)
		return;
	struct stream_piece piece = { .records =
					      stream_writer_encode_losses(&stream->writer, stream->books) };

	flight_add(&stream->flight, &piece);
	stream_piece_free(&piece);
}

static struct error *write_waiting(struct record_stream *stream)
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
		return begin_file(stream) ?: stream_writer_add_losses(&stream->writer, stream->books);
	hold_losses(stream);
	return NULL;
}

struct error *record_stream_write(struct record_stream *stream)
{
	struct error *err = stream->has_failed ? NULL : write_waiting(stream);

	stream->has_failed |= err != NULL;
	if (err && stream->writer.file && !stream->output.to.is_pipe)
		return error_remedy(err, "`tally report` reads it up to its last whole record.");
	return err;
}

struct error *record_stream_finish(struct record_stream *stream)
{
	TRY(record_stream_write(stream));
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
	record_status_size(stream->writer.finished_bytes, out);
	strbuf_format(out, " to %s%s", stream->output.to.name,
		      stream->series.last_stamp ? ".<timestamp>" : "");
}

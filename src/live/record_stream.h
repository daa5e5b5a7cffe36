/* The output of `record --stream`: a perf.data, a pipe, or with --switch-output a series of files. */
#pragma once

#include "collect/sampling.h"
#include "collect/stream_queue.h"
#include "live/run.h"

/* When to go on in another file. All zero is never. */
struct output_switch {
	bool on_signal;
	u64 bytes, ns;
	int keep; /* only so many files; 0 for all */
};

static inline bool output_switch_is_on(const struct output_switch *when)
{
	return when->on_signal || when->bytes || when->ns;
}

/* The strings are borrowed. */
struct stream_plan {
	const char *output; /* "-" is standard output */
	char **argv;
	int compression;
	bool kcore; /* `output` is then a folder, which also gets a copy of the kernel's code */
	struct output_switch switch_output;
};

struct record_stream;

/*
 * Call before the command is forked, whose standard output may have to move. It changes no file yet. *out is
 * set, and must be closed, after a failure too.
 */
MUST_CHECK struct error *record_stream_open(struct stream_plan plan, struct record_stream **out);
void record_stream_close(struct record_stream *stream);
struct stream_queue *record_stream_queue(struct record_stream *stream);

/* Call before any thread is made. Adds to the run's loop what switches the output. */
MUST_CHECK struct error *record_stream_watch(struct record_stream *stream, struct run *run);
/* Makes the header, once the events are open. All is borrowed; `builder` fills `books`. */
MUST_CHECK struct error *record_stream_describe(struct record_stream *stream,
						const struct sampler_request *request,
						struct sampling *sampling, struct builder *builder,
						const struct profile *books, struct dsos *dsos);
/* Writes what the queue holds, and the new losses in the books. One thread at a time may call these. */
MUST_CHECK struct error *record_stream_write(struct record_stream *stream);
MUST_CHECK struct error *record_stream_finish(struct record_stream *stream);
/* As in "1.2 MB to tally.data". */
void record_stream_summary(const struct record_stream *stream, struct strbuf *out);

/* What `record --stream` puts in each perf.data. live/record_stream.c decides where one begins and ends. */
#pragma once

#include "collect/sampling.h"
#include "live/record_flight.h"
#include "store/perfdata_writer.h"

/* All zero until stream_writer_describe(). */
struct stream_writer {
	const struct sampling_options *options;
	struct dso *kernel; /* NULL if no event samples it */
	struct perfdata_header header;
	struct perfdata_writer *file; /* NULL between files */
	struct sample_span span;      /* of this file */
	u64 *lost;		      /* by event: what has been encoded of its losses */
	u64 finished_bytes;
};

/* `request` is borrowed. */
MUST_CHECK struct error *stream_writer_describe(struct stream_writer *writer,
						const struct sampler_request *request,
						const struct sampling *sampling, struct dsos *dsos,
						char **argv);
void stream_writer_free(struct stream_writer *writer);

MUST_CHECK struct error *stream_writer_begin(struct stream_writer *writer, struct perfdata_destination to);
MUST_CHECK struct error *stream_writer_add_piece(struct stream_writer *writer,
						 const struct stream_piece *piece);
MUST_CHECK struct error *stream_writer_add_flight(struct stream_writer *writer, const struct flight *flight);
/* Records for the losses that are new in `books`, for the caller to free. It needs no open file. */
struct strbuf stream_writer_encode_losses(struct stream_writer *writer, const struct profile *books);
/* Writes those, and flushes the file. */
MUST_CHECK struct error *stream_writer_add_losses(struct stream_writer *writer, const struct profile *books);
/*
 * Ends the losses of one file of a series. A count of 0 keeps a reader from going by a LOST record of the
 * kernel's, which may tell of losses that the last file has.
 */
MUST_CHECK struct error *stream_writer_close_books(struct stream_writer *writer, const struct profile *books);
/* It leaves the descriptor open. */
MUST_CHECK struct error *stream_writer_end(struct stream_writer *writer);

/* Writes perf.data in file or pipe form, from any header and any records in our own byte order. */
#pragma once

#include "store/perfdata_header.h"

enum {
	PERFDATA_TOP_COMPRESSION = 22
};

struct perfdata_destination {
	int fd;		  /* borrowed; in file form it is empty and can seek */
	const char *name; /* borrowed, for messages */
	bool is_pipe;
	int compression; /* zstd's level, or 0 */
};

struct perfdata_writer;

/*
 * `header` is borrowed, and its events must not change. The features that describe events, groups, build-ids
 * and compression are made here, and the rest are copied. In file form, features and build-ids may still be
 * added until perfdata_writer_finish().
 */
MUST_CHECK struct error *perfdata_writer_open(struct perfdata_destination destination,
					      const struct perfdata_header *header,
					      struct perfdata_writer **out);
/* Without perfdata_writer_finish() it leaves a recording that was cut short. */
void perfdata_writer_free(struct perfdata_writer *writer);
DEFINE_AUTO(struct perfdata_writer, perfdata_writer_free)

/* Takes whole records. They may wait for perfdata_writer_flush(). */
MUST_CHECK struct error *perfdata_write(struct perfdata_writer *writer, const void *records, size_t size);
/* For what is never compressed: a record that a payload follows, and that payload. */
MUST_CHECK struct error *perfdata_write_plain(struct perfdata_writer *writer, const void *bytes, size_t size);
/* Tells of a build-id that was added to the header after the start, which the pipe form needs. */
MUST_CHECK struct error *perfdata_write_build_id(struct perfdata_writer *writer,
						 const struct perfdata_build_id *entry);
MUST_CHECK struct error *perfdata_writer_flush(struct perfdata_writer *writer);
MUST_CHECK struct error *perfdata_writer_finish(struct perfdata_writer *writer);
/* The bytes that have gone out. */
u64 perfdata_writer_size(const struct perfdata_writer *writer);

/*
 * The memory of `record --overwrite`: the latest part of a stream, in legs. Each leg starts with the tasks
 * and mappings of its time, so whichever is oldest can open a file.
 */
#pragma once

#include "collect/stream_queue.h"
#include "store/perfdata_header.h"

struct flight_leg {
	struct strbuf records;
	size_t prelude; /* the bytes that only the first leg of a file needs */
	VEC(struct perfdata_build_id) build_ids;
	struct sample_span span;
};

/* Set `capacity`, and leave the rest zero. */
struct flight {
	size_t capacity; /* it keeps at least this many bytes of records, once it has seen them */
	VEC(struct flight_leg) legs;
};

/* Copies the piece, and forgets what is no longer needed. True if it is time for another leg. */
bool flight_add(struct flight *flight, const struct stream_piece *piece);
/* It can be filled again. */
void flight_clear(struct flight *flight);

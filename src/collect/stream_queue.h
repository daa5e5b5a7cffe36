/*
 * Passes a stream, in pieces, from the thread that reads the rings to the one that writes it. So a slow disk
 * or pipe holds up neither the rings nor --control.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "base/strbuf.h"
#include "sym/dso.h"

/* A file that the stream's samples lie in, or a process's JIT code. */
struct stream_file {
	struct dso *dso; /* a reference */
	char *path;	 /* for the table of build-ids; NULL if the records themselves give its id */
};

/* The times of the first and the last sample; 0 if there is none. */
struct sample_span {
	u64 first, last;
};

static inline void sample_span_widen(struct sample_span *span, struct sample_span by)
{
	span->first = MIN(span->first ?: by.first, by.first ?: span->first);
	span->last = MAX(span->last, by.last);
}

/* After a cut the stream starts afresh, and what follows can stand alone. */
enum stream_cut {
	CUT_FILE = 1, /* for --switch-output */
	CUT_LEG = 2,  /* for --overwrite; see live/record_flight.h */
};

struct stream_piece {
	struct strbuf records;
	struct strbuf trace;	       /* chunks of a hardware trace, which are never compressed */
	VEC(struct stream_file) files; /* those that are new in it */
	struct sample_span span;
	size_t prelude; /* after a cut: how many bytes of `records` tell of what was there before */
	int cuts;	/* that follow it */
};
typedef VEC(struct stream_piece) stream_pieces;

struct stream_queue {
	int ready_fd; /* readable while it holds any */
	pthread_mutex_t lock;
	stream_pieces pieces;
	VEC(struct strbuf) spare;
	size_t backlog; /* bytes that were put and are not yet released */
	int cuts_asked;
};

/* The id that all of an event's records carry is that of CPU 0. Only the values of :S have the others. */
static inline u64 stream_id(size_t event, size_t event_count, int cpu)
{
	return 1 + event + event_count * cpu;
}

/* stream_queue_close() accepts it after a failure. */
MUST_CHECK struct error *stream_queue_open(struct stream_queue *queue);
void stream_queue_close(struct stream_queue *queue);
void stream_piece_free(struct stream_piece *piece);

/* Takes the piece's contents, and leaves it empty. */
void stream_queue_put(struct stream_queue *queue, struct stream_piece *piece);
size_t stream_queue_backlog(const struct stream_queue *queue);
/* The caller releases each, and frees the list. */
stream_pieces stream_queue_take(struct stream_queue *queue);
void stream_queue_release(struct stream_queue *queue, struct stream_piece *piece);

/* Any thread may ask. */
void stream_queue_ask_cut(struct stream_queue *queue, enum stream_cut cut);
/* Those that were asked for since the last call. */
int stream_queue_take_cuts(struct stream_queue *queue);

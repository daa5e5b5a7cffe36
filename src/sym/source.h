/* Source lines and inlined functions, from the DWARF in a file or its debug file. One thread at a time. */
#pragma once

#include "sym/dso.h"

struct source_frame {
	const char *function; /* mangled where DWARF has that form; NULL if unknown */
	const char *file;     /* the whole path; NULL if unknown */
	u32 line;	      /* 0 if unknown */
};

typedef VEC(struct source_frame) source_frames;

struct source;

/* NULL if no DWARF is found. It can be large, so do one dso's lookups together, then close it. */
struct source *source_open(struct dso *dso);
void source_close(struct source *source);
DEFINE_AUTO(struct source, source_close)

/* The innermost file and line of a place's `object_offset`, without `function`. Faster than the next. */
bool source_line(struct source *source, u64 offset, struct intern *strings, struct source_frame *out);
/*
 * Replaces `out` with the frames at `offset`, innermost first: the inlined functions, then the real one.
 * Each has the line that it was executing. Empty if nothing is known. Strings belong to `strings`.
 */
void source_lookup(struct source *source, u64 offset, struct intern *strings, source_frames *out);

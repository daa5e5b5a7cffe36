/* Reads a JIT's /tmp/perf-PID.map: lines of "START SIZE NAME", the numbers in hexadecimal. */
#pragma once

#include "sym/inquiry.h"

/* The lines carry no times, so the file's size is noted now and then: what lies beyond it came later. */
struct perf_map_mark {
	u64 size;
	u64 time;
};

struct perf_map {
	int fd; /* -1 until the file is found */
	VEC(struct perf_map_mark) marks;
};

void perf_map_mark(struct perf_map *map);
/* Reads the whole file again, in fixed memory. */
void perf_map_name(struct perf_map *map, struct inquiry *inquiry);
void perf_map_close(struct perf_map *map);

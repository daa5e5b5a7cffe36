/* Reads a JIT's /tmp/perf-PID.map: lines of "START SIZE NAME", the numbers in hexadecimal. */
#pragma once

#include "sym/growth.h"
#include "sym/inquiry.h"

/*
 * Reads the whole file again, in fixed memory. `history` gives its lines their times. If it has lines and
 * none can be read, gives the cause as a constant sentence; else NULL.
 */
const char *perf_map_name(int fd, const growth_marks *history, struct inquiry *inquiry);

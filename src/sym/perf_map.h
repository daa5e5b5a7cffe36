/* Reads a JIT's /tmp/perf-PID.map: lines of "START SIZE NAME", the numbers in hexadecimal. */
#pragma once

#include "sym/growth.h"
#include "sym/inquiry.h"

/* Reads the whole file again, in fixed memory. `history` gives its lines their times. */
void perf_map_name(int fd, const growth_marks *history, struct inquiry *inquiry);

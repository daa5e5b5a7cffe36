/* Moments as people write them: "10m" ago, "13:05", "2027-01-02 13:05:30 +0100". See docs/history.md. */
#pragma once

#include "base/error.h"

/*
 * Times are in ns since 1970. A time of day without a date is its first occurrence past `after`, or if that
 * is 0, its last one up to `now`.
 */
MUST_CHECK struct error *moment_parse(const char *text, u64 now, u64 after, u64 *out);

/* Sizes and lengths of time, as people write them. Each function gives 0 for anything else. */
#pragma once

#include "base/util.h"

/* "512K": B, K, M or G, of 1024 each. "KB" and "KiB" mean the same. */
u64 units_bytes(const char *text);
/* "30s" or "1h30m": s, m, h, d or w. */
u64 units_ns(const char *text);
/* "500us": ns, us, ms or s. A bare number is in ns. */
u64 units_short_ns(const char *text);

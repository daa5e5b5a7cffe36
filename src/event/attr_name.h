/* The name that perf gives an event of which it knows only the attr, as in old recordings. */
#pragma once

#include <linux/perf_event.h>

/* The caller frees it. */
char *attr_name(const struct perf_event_attr *attr);

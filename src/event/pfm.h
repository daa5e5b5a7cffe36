/* libpfm4, which knows the names that no table has. It detects the CPU by itself. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* Sets the type, the configs and the modes of `attr`. The name is in libpfm4's syntax, or EVENT.UMASK. */
MUST_CHECK struct error *pfm_encode(const char *name, struct perf_event_attr *attr);

typedef void pfm_visitor(void *context, const char *name, const char *description);
/* Visits each event of this machine's cores, as event.umask. */
MUST_CHECK struct error *pfm_list(pfm_visitor *visit, void *context);

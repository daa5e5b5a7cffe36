/* Profiles as pprof files, with the conventions of docs/file-format.md. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

#define PPROF_LIMIT_REMEDY \
	"If the file is not damaged, have its writer record less: a shorter time, or fewer frames."

enum pprof_effort {
	PPROF_QUICK, /* for a file that will be replaced in a few seconds */
	PPROF_SMALL,
};

/* Appends the gzipped file to `out`. */
void pprof_encode(const struct profile *profile, enum pprof_effort effort, struct strbuf *out);
/* Reads a gzipped or plain file, tally's or another program's. An error gives the offset of the fault. */
MUST_CHECK struct error *pprof_decode(const void *bytes, size_t size, struct profile **out);
/* Refuses what its first few bytes show to be something else, so that the rest need not be read. */
MUST_CHECK struct error *pprof_check_start(const void *bytes, size_t size);

/* Writes a hardware trace into a perf.data. */
#pragma once

#include "store/perfdata_writer.h"

/*
 * `chunks` are AUXTRACE records, each followed by its trace. They are listed in the header that `writer` has,
 * by which perf finds them ahead of the other records of their time.
 */
MUST_CHECK struct error *perfdata_write_trace(struct perfdata_writer *writer, struct perfdata_header *header,
					      const struct strbuf *chunks);

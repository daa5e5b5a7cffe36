/* The records of a perf.data in perf's words: for `report --stats`, -D and `script --show-*-events`. */
#pragma once

#include "store/replay.h"

/* Appends "PERF_RECORD_" and the rest, without a final newline. `bytes` are those it was decoded from. */
void record_text_add(const struct record *record, struct cursor bytes, struct strbuf *out);

/* Both read the file to its end. */
MUST_CHECK struct error *record_text_write_stats(struct perfdata *file, FILE *out);
MUST_CHECK struct error *record_text_write_dump(struct perfdata *file, FILE *out);

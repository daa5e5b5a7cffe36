/* Describes the running kernel's code, as the records that perf makes up at the start of a recording. */
#pragma once

#include "records/record.h"
#include "sym/dso.h"

/*
 * Gives a mapping of the kernel and of each module, and a KSYMBOL for each BPF function. Gives nothing where
 * their addresses are hidden. With `build_ids` the mappings are MMAP2, else MMAP.
 */
void kernel_records_make(struct dso *kernel, bool build_ids, record_sink *sink, void *context);

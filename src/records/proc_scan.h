/* Describes a running process from /proc, as the records that would have told of it. They have no time. */
#pragma once

#include "records/record.h"

/*
 * Gives a COMM for each thread, then an MMAP2 for each executable mapping, then an EXIT for each thread that
 * is a zombie. Gives nothing if `pid` is gone or is no process.
 */
void proc_scan_process(s32 pid, record_sink *sink, void *context);
/* Gives an MMAP2 for each mapping that is not executable. */
void proc_scan_data(s32 pid, record_sink *sink, void *context);
/* Whether tally may not read its mappings. */
bool proc_scan_is_denied(s32 pid);

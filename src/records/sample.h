/* Turns a PERF_RECORD_SAMPLE into a row of a batch: splits its call chain, and unwinds its copied stack. */
#pragma once

#include "records/batch.h"

void sample_add(struct batch *batch, struct machine *machine, const struct record *record);

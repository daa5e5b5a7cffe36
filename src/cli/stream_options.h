/* The options of `record` that ask for a stream, or shape one. */
#pragma once

#include "cli/options.h"

/* Rows for OPT_INCLUDE on a struct sampling_options. */
extern const struct option stream_sample_rows[];
/* Rows for OPT_INCLUDE on a struct stream_plan. */
extern const struct option stream_output_rows[];
/* -m alone, which `stream_sample_rows` includes. */
extern const struct option ring_option_rows[];

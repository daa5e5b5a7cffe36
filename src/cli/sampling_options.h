/* How often to sample and what to take, for the commands that sample. */
#pragma once

#include "cli/options.h"

/* For a struct sampling_options. */
extern const struct option sampling_option_rows[];

/* -b and -j, for the commands that sample. */
#pragma once

#include "cli/options.h"

/* For a struct sampling_options. */
extern const struct option branch_option_rows[];

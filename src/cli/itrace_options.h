/* --itrace, for the commands that read samples. */
#pragma once

#include "cli/options.h"

/* For a struct itrace_options. */
extern const struct option itrace_option_rows[];

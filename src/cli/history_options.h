/* The options that name a history, and a window of time in it. */
#pragma once

#include "cli/options.h"

/* --base, --history-size and --history-age, for a struct history_plan. */
extern const struct option history_plan_options[];

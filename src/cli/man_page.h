/* The man pages, in roff, from the command tables. */
#pragma once

#include "cli/options.h"

/* The page of `command`, or with NULL tally's own. `commands` ends with NULL. */
void man_page_print(const struct command *const *commands, const struct command *command);

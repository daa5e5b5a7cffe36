/* The script for bash completion, from the command tables. */
#pragma once

#include "cli/options.h"

/* `commands` ends with NULL. */
void completion_print(const struct command *const *commands);

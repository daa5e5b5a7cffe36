/* What the command tables say about themselves: help text, man pages and bash completion. */
#pragma once

#include "cli/options.h"

/* `commands` ends with NULL. */
void help_print_commands(const struct command *const *commands);
/* All of a command's options, or only those that match one of `words`, which ends with NULL. */
MUST_CHECK struct error *help_print_options(const struct command *command, struct invocation *call,
					    char **words);
/* The page of `command`, or with NULL tally's own. */
void help_print_man_page(const struct command *const *commands, const struct command *command);
void help_print_completion(const struct command *const *commands);

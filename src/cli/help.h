/* The text of -h, from the command tables. */
#pragma once

#include "cli/options.h"

#define HELP_SUMMARY "count and profile containers, processes and BPF programs in the kernel"
#define HELP_SYNOPSIS "[--version] [--no-pager] [--buildid-dir DIR] COMMAND [OPTIONS]"

/* `commands` ends with NULL. */
void help_print_commands(const struct command *const *commands);
/* All of a command's options, or only those that match one of `words`, which ends with NULL. */
MUST_CHECK struct error *help_print_options(const struct command *command, struct invocation *call,
					    char **words);

/* The rows that are not refused. The caller frees the vector. */
option_rows help_offered_options(const struct command *command);
/* As in "-e, --event EVENTS". The caller frees it. */
char *help_spell_option(const struct option *row);

/* Commands that have others under them, as "kvm stat record", or that end in running another. */
#pragma once

#include "cli/options.h"

/* If the words start with the name of a subcommand, takes those words and returns it. */
const struct command *subcommand_take(const struct command *command, struct invocation *call);
/* For a command that needs a subcommand: lists them if no word was given, else fails naming them. */
MUST_CHECK struct error *subcommand_missing(const struct command *command, struct invocation *call);
/* As options_parse(), for a command that needs a subcommand: its options, the name, and that one's. */
MUST_CHECK struct error *subcommand_parse(const struct command *command, struct invocation *call,
					  void *settings, const struct command **out);

/* Runs `command->passes_to` with `words`, then the options that were kept for it, then the operands. */
MUST_CHECK struct error *subcommand_pass_on(const struct command *command, struct invocation *call,
					    const strvec *words);

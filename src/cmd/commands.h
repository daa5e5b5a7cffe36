/* tally's commands. Each is defined in the file of its name and listed in commands.c. */
#pragma once

#include "cli/options.h"

extern const struct command annotate_command;
extern const struct command bench_command;
extern const struct command buildid_cache_command;
extern const struct command buildid_list_command;
extern const struct command check_command;
extern const struct command config_command;
extern const struct command daemon_command;
extern const struct command diff_command;
extern const struct command evlist_command;
extern const struct command help_command;
extern const struct command inject_command;
extern const struct command kvm_command;
extern const struct command list_command;
extern const struct command mem_command;
extern const struct command progs_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command script_command;
extern const struct command serve_command;
extern const struct command stat_command;
extern const struct command top_command;
extern const struct command version_command;

/* In the order of `tally --help`. Ends with NULL. */
extern const struct command *const commands[];

MUST_CHECK struct error *commands_find(const char *name, const struct command **out);

#include "cmd/commands.h"

#include "base/text.h"

/* clang-format off */
const struct command *const commands[] = {
	&stat_command,
	&record_command,
	&report_command,
	&top_command,
	&annotate_command,
	&diff_command,
	&script_command,
	&evlist_command,
	&inject_command,
	&buildid_list_command,
	&buildid_cache_command,
	&progs_command,
	&serve_command,
	&daemon_command,
	&list_command,
	&check_command,
	&mem_command,
	&kvm_command,
	&bench_command,
	&config_command,
	&version_command,
	&help_command,
	NULL,
};
/* clang-format on */

struct error *commands_find(const char *name, const struct command **out)
{
	struct nearest_name nearest = { .typed = name };

	for (const struct command *const *command = commands; *command; command++) {
		if (text_equal((*command)->name, name)) {
			*out = *command;
			return NULL;
		}
		nearest_name_offer(&nearest, (*command)->name);
	}
	struct error *err = error_new(ENOENT, "'%s' is not a tally command", name);

	if (nearest.best)
		return error_remedy(err, "Did you mean `tally %s`?", nearest.best);
	return error_remedy(err, "`tally --help` lists them.");
}

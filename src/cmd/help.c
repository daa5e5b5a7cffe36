#include "cli/completion.h"
#include "cli/help.h"
#include "cli/man_page.h"
#include "cmd/commands.h"

enum help_form {
	HELP_TEXT,
	HELP_MAN_PAGE,
	HELP_COMPLETION,
	HELP_NAMES
};

struct help_settings {
	enum help_form form;
};

#define OPTION_SETTINGS struct help_settings
static const struct option options[] = {
	OPT_SELECT(0, "roff", form, HELP_MAN_PAGE, "print the source of the man page"),
	OPT_SELECT(0, "completion", form, HELP_COMPLETION, "print the bash completion script"),
	OPT_SELECT(0, "names", form, HELP_NAMES, "print the name of each command, one a line"),
	OPT_END,
};

static struct error *run(struct invocation *call)
{
	struct help_settings settings = { 0 };
	const struct command *command = NULL;

	TRY(options_parse(&help_command, call, &settings));
	if (call->finished)
		return NULL;
	if (call->words[0])
		TRY(commands_find(call->words[0], &command));
	switch (settings.form) {
	case HELP_TEXT:
		if (command)
			return help_print_options(command, call, call->words + 1);
		help_print_commands(commands);
		break;
	case HELP_MAN_PAGE:
		man_page_print(commands, command);
		break;
	case HELP_COMPLETION:
		completion_print(commands);
		break;
	case HELP_NAMES:
		for (const struct command *const *each = commands; *each; each++)
			puts((*each)->name);
		break;
	}
	return NULL;
}

const struct command help_command = {
	.name = "help",
	.summary = "list the commands, or one command's options",
	.operands = "[COMMAND [WORD]]",
	.options = options,
	.run = run,
};

#include "cli/help.h"

#include "base/strbuf.h"
#include "base/text.h"
#include "cli/pager.h"

enum {
	HELP_COLUMN = 32,
	HELP_WIDTH = 100
};

option_rows help_offered_options(const struct command *command)
{
	AUTO_VEC option_rows all = { 0 };
	option_rows offered = { 0 };

	options_flatten(command->options, 0, &all);
	vec_for_each(row, &all)
		if (row->type != OPTION_REFUSED)
			vec_push(&offered, *row);
	return offered;
}

char *help_spell_option(const struct option *row)
{
	struct strbuf text = { 0 };

	if (row->letter)
		strbuf_format(&text, "-%c%s", row->letter, row->name ? ", " : "");
	if (row->name)
		strbuf_format(&text, "--%s", row->name);
	if (row->value)
		strbuf_format(&text,
			      row->value_attached   ? "[=%s]"
			      : row->value_optional ? " [%s]"
						    : " %s",
			      row->value);
	return strbuf_take(&text);
}

void help_print_commands(const struct command *const *commands)
{
	printf("tally: " HELP_SUMMARY "\n\nUsage: tally " HELP_SYNOPSIS "\n\n");
	for (; *commands; commands++)
		printf("  %-15s%s\n", (*commands)->name, (*commands)->summary);
	printf("\n`tally COMMAND -h` lists a command's options, and `-h WORD` only those that match.\n");
}

static bool option_matches(const struct option *row, char **words)
{
	for (char **each = words; *each; each++) {
		const char *word = *each + strspn(*each, "-");

		if (word[0] && !word[1]
			    ? word[0] == row->letter
			    : (row->name && strcasestr(row->name, word)) || strcasestr(row->help, word))
			return true;
	}
	return !*words;
}

static void describe_option(const struct option *row, struct strbuf *out)
{
	AUTO_FREE char *spelling = help_spell_option(row);

	strbuf_format(out, "%*s%s", row->letter ? 2 : 6, "", spelling);
	text_wrap(out, row->help, HELP_COLUMN, HELP_WIDTH);
}

struct error *help_print_options(const struct command *command, struct invocation *call, char **words)
{
	AUTO_VEC option_rows rows = help_offered_options(command);
	AUTO_STRBUF struct strbuf text = { 0 };

	vec_for_each(row, &rows)
		if (option_matches(row, words))
			describe_option(row, &text);
	if (*words && !text.length)
		return error_remedy(error_new(ENOENT, "no option of %s matches '%s'", command->name, *words),
				    "`tally %s -h` lists them all.", command->name);
	pager_start(call);
	printf("Usage: tally %s [OPTIONS]%s%s\n\n%s", command->name, command->operands ? " " : "",
	       command->operands ?: "", strbuf_text(&text));
	for (const struct command *const *each = command->subcommands; each && *each && !*words; each++)
		printf("%s  %-*s%s\n", each == command->subcommands ? "\n" : "", HELP_COLUMN - 2,
		       (*each)->name, (*each)->summary);
	return NULL;
}

#include "cli/man_page.h"

#include "cli/help.h"

/* One line of roff that is text whatever it starts with. */
static void print_roff_line(const char *text)
{
	fputs("\\&", stdout);
	for (; *text; text++) {
		const char *escaped = *text == '\\'   ? "\\e"
				      : *text == '-'  ? "\\-"
				      : *text == '\'' ? "\\(aq"
						      : NULL;

		fputs(escaped ?: (char[]){ *text, 0 }, stdout);
	}
	putchar('\n');
}

static void print_roff_description(const char *description)
{
	AUTO_FREE char *copy = mem_string(description);

	puts(".SH DESCRIPTION");
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		if (!*line) {
			puts(".PP");
			continue;
		}
		fputs(*line == ' ' ? ".nf\n" : "", stdout);
		print_roff_line(line);
		fputs(*line == ' ' ? ".fi\n" : "", stdout);
	}
}

static void print_roff_options(const struct command *command)
{
	AUTO_VEC option_rows rows = help_offered_options(command);

	vec_for_each(row, &rows) {
		AUTO_FREE char *spelling = help_spell_option(row);

		puts(".TP\n.B");
		print_roff_line(spelling);
		print_roff_line(row->help);
	}
}

static void print_command_page(const struct command *command)
{
	printf(".TH TALLY-%s 1 \"\" \"tally " TALLY_VERSION "\"\n.SH NAME\ntally-%s \\- %s\n", command->name,
	       command->name, command->summary);
	printf(".SH SYNOPSIS\n.B tally %s\n[OPTIONS]\n", command->name);
	print_roff_line(command->operands ?: "");
	print_roff_description(command->description ?: command->summary);
	puts(".SH OPTIONS");
	print_roff_options(command);
	for (const struct command *const *each = command->subcommands; each && *each; each++) {
		printf(".SS tally %s\n", (*each)->name);
		print_roff_line((*each)->summary);
		print_roff_options(*each);
	}
	puts(".SH SEE ALSO\n.BR tally (1)");
}

void man_page_print(const struct command *const *commands, const struct command *command)
{
	if (command) {
		print_command_page(command);
		return;
	}
	puts(".TH TALLY 1 \"\" \"tally " TALLY_VERSION "\"\n.SH NAME\ntally \\- " HELP_SUMMARY
	     "\n.SH SYNOPSIS\n"
	     ".B tally");
	print_roff_line(HELP_SYNOPSIS);
	puts(".SH COMMANDS");
	for (; *commands; commands++) {
		printf(".TP\n.BR tally\\-%s (1)\n", (*commands)->name);
		print_roff_line((*commands)->summary);
	}
}

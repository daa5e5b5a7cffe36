#include "cli/help.h"

#include "base/strbuf.h"
#include "base/text.h"
#include "cli/pager.h"

#define SUMMARY "count and profile containers, processes and BPF programs in the kernel"

enum {
	HELP_COLUMN = 32,
	HELP_WIDTH = 100
};

static option_rows offered_options(const struct command *command)
{
	AUTO_VEC option_rows all = { 0 };
	option_rows offered = { 0 };

	options_flatten(command->options, 0, &all);
	vec_for_each(row, &all)
		if (row->type != OPTION_REFUSED)
			vec_push(&offered, *row);
	return offered;
}

/* As in "-e, --event EVENTS". */
static char *spell_option(const struct option *row)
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
	printf("tally: " SUMMARY
	       "\n\nUsage: tally [--version] [--no-pager] [--buildid-dir DIR] COMMAND [OPTIONS]\n\n");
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
	AUTO_FREE char *spelling = spell_option(row);

	strbuf_format(out, "%*s%s", row->letter ? 2 : 6, "", spelling);
	text_wrap(out, row->help, HELP_COLUMN, HELP_WIDTH);
}

struct error *help_print_options(const struct command *command, struct invocation *call, char **words)
{
	AUTO_VEC option_rows rows = offered_options(command);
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
	AUTO_VEC option_rows rows = offered_options(command);

	vec_for_each(row, &rows) {
		AUTO_FREE char *spelling = spell_option(row);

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

void help_print_man_page(const struct command *const *commands, const struct command *command)
{
	if (command) {
		print_command_page(command);
		return;
	}
	puts(".TH TALLY 1 \"\" \"tally " TALLY_VERSION "\"\n.SH NAME\ntally \\- " SUMMARY "\n.SH SYNOPSIS\n"
	     ".B tally\n[\\-\\-version] [\\-\\-no\\-pager] COMMAND [OPTIONS]\n.SH COMMANDS");
	for (; *commands; commands++) {
		printf(".TP\n.BR tally\\-%s (1)\n", (*commands)->name);
		print_roff_line((*commands)->summary);
	}
}

/* Cases on the word before the cursor, for options that take a value. */
static void print_value_completion(const struct option *row)
{
	fputs("\t\t", stdout);
	if (row->letter)
		printf("-%c%s", row->letter, row->name ? " | " : "");
	printf("%s%s) ", row->name ? "--" : "", row->name ?: "");
	if (row->completer) {
		printf("listed=${2%%\"${2##*,}\"} words=$(\"$1\" %s 2>/dev/null) ;;\n", row->completer);
		return;
	}
	fputs("words='", stdout);
	for (const char *const *choice = row->choices; choice && *choice; choice++)
		printf(" %s", *choice);
	puts("' ;;");
}

static void print_command_completion(const struct command *command)
{
	AUTO_VEC option_rows rows = offered_options(command);

	printf("\t%s)\n\t\tcase $3 in\n", command->name);
	vec_for_each(row, &rows)
		if (row->value && !row->value_optional && !row->value_attached)
			print_value_completion(row);
	fputs("\t\t*) words+='", stdout);
	for (const struct command *const *each = command->subcommands; each && *each; each++)
		printf("%s", (*each)->name + strlen(command->name));
	fputs("'\n\t\t\t[[ $2 == -* ]] && words='--help", stdout);
	vec_for_each(row, &rows)
		if (row->name)
			printf(" --%s", row->name);
	puts("' ;;\n\t\tesac\n\t\t;;");
}

void help_print_completion(const struct command *const *commands)
{
	puts("# shellcheck shell=bash\n_tally() {\n\tlocal words='' listed='' at=1\n"
	     "\twhile ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* ]]; do ((at++)); done\n"
	     "\tcase $((at < COMP_CWORD))${COMP_WORDS[at]} in");
	fputs("\t0* | 1help) words='", stdout);
	for (const struct command *const *command = commands; *command; command++)
		printf(" %s", (*command)->name);
	puts("' ;;\n\tesac\n\t((at < COMP_CWORD)) && case ${COMP_WORDS[at]} in");
	for (; *commands; commands++)
		print_command_completion(*commands);
	puts("\tesac\n\tmapfile -t COMPREPLY < <(compgen -P \"$listed\" -W \"$words\" -- "
	     "\"${2#\"$listed\"}\")\n}\ncomplete -o default -F "
	     "_tally tally");
	puts("# For zsh and fish: prints what the last of these words can become.\n_tally_candidates() {\n"
	     "\tlocal COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1))\n"
	     "\t_tally \"$1\" \"${*: -1}\" \"${*: -2:1}\"\n"
	     "\t((${#COMPREPLY[@]})) && printf '%s\\n' \"${COMPREPLY[@]}\"\n}");
}

#include "cli/completion.h"

#include "cli/help.h"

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
	AUTO_VEC option_rows rows = help_offered_options(command);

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

void completion_print(const struct command *const *commands)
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
	     "\"${2#\"$listed\"}\")\n}\ncomplete -o default -F _tally tally");
	puts("# For zsh and fish: prints what the last of these words can become.\n_tally_candidates() {\n"
	     "\tlocal COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1))\n"
	     "\t_tally \"$1\" \"${*: -1}\" \"${*: -2:1}\"\n"
	     "\t((${#COMPREPLY[@]})) && printf '%s\\n' \"${COMPREPLY[@]}\"\n}");
}

#include "cli/subcommand.h"

#include "base/text.h"
#include "cli/help.h"

const struct command *subcommand_take(const struct command *command, struct invocation *call)
{
	for (const struct command *const *each = command->subcommands; *each; each++) {
		AUTO_STRVEC strvec names = { 0 };
		size_t same = 0;

		strvec_split(&names, (*each)->name + strlen(command->name), " ");
		while (same < names.count && call->words[same] &&
		       text_equal(call->words[same], names.items[same]))
			same++;
		if (same == names.count) {
			call->words += same;
			return *each;
		}
	}
	return NULL;
}

struct error *subcommand_missing(const struct command *command, struct invocation *call)
{
	AUTO_STRBUF struct strbuf known = { 0 };
	char **words = call->words;

	if (!words[0])
		return help_print_options(command, call, words);
	for (const struct command *const *each = command->subcommands; *each; each++)
		strbuf_format(&known, "\n  tally %s", (*each)->name);
	return error_remedy(error_new(ENOENT, "there is no `tally %s %s%s%s`", command->name, words[0],
				      words[1] ? " " : "", words[1] ?: ""),
			    "There are:%s", strbuf_text(&known));
}

struct error *subcommand_parse(const struct command *command, struct invocation *call, void *settings,
			       const struct command **out)
{
	TRY(options_parse(command, call, settings));
	if (call->finished)
		return NULL;
	*out = subcommand_take(command, call);
	if (*out)
		return options_parse_more(*out, call, settings);
	call->finished = true;
	return subcommand_missing(command, call);
}

struct error *subcommand_pass_on(const struct command *command, struct invocation *call, const strvec *words)
{
	AUTO_STRVEC strvec passed = MOVE_LEAVING(call->passed, (strvec){ 0 });
	AUTO_VEC VEC(char *) all = { 0 };
	char end_of_options[] = "--";

	vec_for_each(word, words)
		vec_push(&all, *word);
	vec_for_each(word, &passed)
		vec_push(&all, *word);
	vec_push(&all, end_of_options);
	for (char **word = call->words; *word; word++)
		vec_push(&all, *word);
	vec_push(&all, NULL);
	char **operands = MOVE_LEAVING(call->words, all.items);
	struct error *err = command->passes_to->run(call);

	call->words = operands;
	return err;
}

#include "cmd/commands.h"
#include "collect/features.h"
#include "out/check_print.h"

struct check_settings {
	bool json;
};

#define OPTION_SETTINGS struct check_settings
static const struct option options[] = {
	OPT_FLAG('j', "json", json, "print JSON"),
	OPT_VERBOSITY,
	OPT_END,
};

static struct error *require(char **names)
{
	enum feature feature;

	for (; *names; names++) {
		TRY(feature_find(*names, &feature));
		TRY(error_prefix(feature_error(feature), "%s", *names));
	}
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct check_settings settings = { 0 };

	TRY(options_parse(&check_command, call, &settings));
	if (call->finished)
		return NULL;
	if (call->words[0] && settings.json)
		return error_new(EINVAL, "--json prints every feature, so it takes no names");
	if (call->words[0])
		return require(call->words);
	(settings.json ? check_print_json : check_print_text)(stdout);
	return NULL;
}

const struct command check_command = {
	.name = "check",
	.summary = "say what this machine and user can do, and how to get the rest",
	.operands = "[FEATURE]...",
	.description = "Tries each kernel feature that tally uses, and gives the reason and the remedy for "
		       "each that is missing. It changes nothing.\n\n"
		       "Given names of features, it prints nothing if all of them work, and else fails.\n\n"
		       "    tally check\n"
		       "    tally check bpf btf && tally stat -a --per-cgroup",
	.options = options,
	.run = run,
};
